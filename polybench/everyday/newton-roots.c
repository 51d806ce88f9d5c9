// Newton's method for a cube root at each point of a grid, until it has converged there.
#include "everyday.h"

KERNEL void cube_roots(int rows, int columns, const double *values, double *roots) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) {
            double value = values[i * columns + j], x = 1000;
            for (int turn = 0; turn < 100; turn++) {
                double change = (x - value / (x * x)) / 3;
                x -= change;
                if (fabs(change) < 1e-13)
                    break;
            }
            roots[i * columns + j] = x;
        }
}

int main(void) {
    int n = scaled(1000);
    double *values = numbers((size_t)n * n), *roots = numbers((size_t)n * n);
    TIMED(cube_roots(n, n, values, roots));
    print_sums(roots, (size_t)n * n);
}
