// Solves A x = b: factors A = L U in place, then solves L y = b and U x = y.
#include "kernel.h"

#ifndef N
enum { N = 2000 };
#endif

static void kernel_ludcmp(int n, real A[DIM(N, n)][DIM(N, n)], real b[DIM(N, n)], real x[DIM(N, n)],
                          real y[DIM(N, n)]) {
    real rest;
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            rest = A[i][j];
            for (int k = 0; k < j; k++)
                rest -= A[i][k] * A[k][j];
            A[i][j] = rest / A[j][j];
        }
        for (int j = i; j < n; j++) {
            rest = A[i][j];
            for (int k = 0; k < i; k++)
                rest -= A[i][k] * A[k][j];
            A[i][j] = rest;
        }
    }
    for (int i = 0; i < n; i++) {
        rest = b[i];
        for (int j = 0; j < i; j++)
            rest -= A[i][j] * y[j];
        y[i] = rest;
    }
    for (int i = n - 1; i >= 0; i--) {
        rest = y[i];
        for (int j = i + 1; j < n; j++)
            rest -= A[i][j] * x[j];
        x[i] = rest / A[i][i];
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_ludcmp(N, array[0], array[1], array[2], array[3]);
}
