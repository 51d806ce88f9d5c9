// y = A' (A x).
#include "kernel.h"

#ifndef M
enum { M = 1900, N = 2100 };
#endif

static void kernel_atax(int m, int n, real A[DIM(M, m)][DIM(N, n)], real x[DIM(N, n)], real y[DIM(N, n)],
                        real Ax[DIM(M, m)]) {
#pragma scop
    for (int j = 0; j < n; j++)
        y[j] = 0;
    for (int i = 0; i < m; i++) {
        Ax[i] = 0;
        for (int j = 0; j < n; j++)
            Ax[i] = Ax[i] + A[i][j] * x[j];
        for (int j = 0; j < n; j++)
            y[j] = y[j] + A[i][j] * Ax[i];
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_atax(M, N, array[0], array[1], array[2], array[3]);
}
