// A blur of any radius, which repeats the edges.
#include "everyday.h"

static int inside(int at, int length) { return at < 0 ? 0 : at >= length ? length - 1 : at; }

KERNEL void blur(int height, int width, int radius, const double *taps, const double *image, double *blurred) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            double sum = 0;
            for (int k = -radius; k <= radius; k++)
                sum += taps[k + radius] * image[y * width + inside(x + k, width)];
            blurred[y * width + x] = sum;
        }
}

int main(void) {
    int height = scaled(1600), width = scaled(2400), radius = unknown(12);
    double *taps = numbers(2 * radius + 1), *image = numbers(height * width), *blurred = numbers(height * width);
    TIMED(blur(height, width, radius, taps, image, blurred));
    print_sums(blurred, height * width);
}
