// A dense layer, with one loop over all outputs as in a GPU kernel.
#include "everyday.h"

KERNEL void layer(int outputs, int width, int depth, const double *x, const double *w, double *y) {
    for (int cell = 0; cell < outputs; cell++) {
        double sum = 0;
        for (int k = 0; k < depth; k++)
            sum += x[cell / width * depth + k] * w[k * width + cell % width];
        y[cell] = sum;
    }
}

int main(void) {
    int rows = scaled(400), width = scaled(900), depth = scaled(500);
    double *x = numbers(rows * depth), *w = numbers(depth * width), *y = numbers(rows * width);
    TIMED(layer(rows * width, width, depth, x, w, y));
    print_sums(y, rows * width);
}
