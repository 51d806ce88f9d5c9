// The lower triangle of C = alpha A A' + beta C.
#include "kernel.h"

#ifndef M
enum { M = 1000, N = 1200 };
#endif

static void kernel_syrk(int n, int m, real alpha, real beta, real C[DIM(N, n)][DIM(N, n)],
                        real A[DIM(N, n)][DIM(M, m)]) {
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++)
            C[i][j] *= beta;
        for (int k = 0; k < m; k++)
            for (int j = 0; j <= i; j++)
                C[i][j] += alpha * A[i][k] * A[j][k];
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_syrk(N, M, (real)1.5, (real)1.2, array[0], array[1]);
}
