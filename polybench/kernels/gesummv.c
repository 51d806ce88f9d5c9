// y = alpha A x + beta B x.
#include "kernel.h"

#ifndef N
enum { N = 1300 };
#endif

static void kernel_gesummv(int n, real alpha, real beta, real A[DIM(N, n)][DIM(N, n)], real B[DIM(N, n)][DIM(N, n)],
                           real Ax[DIM(N, n)], real x[DIM(N, n)], real y[DIM(N, n)]) {
#pragma scop
    for (int i = 0; i < n; i++) {
        Ax[i] = 0;
        y[i] = 0;
        for (int j = 0; j < n; j++) {
            Ax[i] = A[i][j] * x[j] + Ax[i];
            y[i] = B[i][j] * x[j] + y[i];
        }
        y[i] = alpha * Ax[i] + beta * y[i];
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_gesummv(N, (real)1.5, (real)1.2, array[0], array[1], array[2], array[3], array[4]);
}
