// Diffusion on a periodic grid.
#include "everyday.h"

KERNEL void diffuse(int height, int width, const double *u, double *v) {
    for (int y = 0; y < height; y++) {
        int up = (y + height - 1) % height, down = (y + 1) % height;
        for (int x = 0; x < width; x++)
            v[y * width + x] = 0.25 * (u[up * width + x] + u[down * width + x] + u[y * width + (x + width - 1) % width] +
                                       u[y * width + (x + 1) % width]);
    }
}

int main(void) {
    int height = scaled(400), width = scaled(640);
    double *u = numbers(height * width), *v = numbers(height * width);
    TIMED(for (int step = 0; step < 100; step++) diffuse(height, width, u, v), diffuse(height, width, v, u));
    print_sums(u, height * width);
}
