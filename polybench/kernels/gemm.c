// C = alpha A B + beta C.
#include "kernel.h"

#ifndef NI
enum { NI = 1000, NJ = 1100, NK = 1200 };
#endif

static void kernel_gemm(int ni, int nj, int nk, real alpha, real beta, real C[DIM(NI, ni)][DIM(NJ, nj)],
                        real A[DIM(NI, ni)][DIM(NK, nk)], real B[DIM(NK, nk)][DIM(NJ, nj)]) {
#pragma scop
    for (int i = 0; i < ni; i++) {
        for (int j = 0; j < nj; j++)
            C[i][j] *= beta;
        for (int k = 0; k < nk; k++)
            for (int j = 0; j < nj; j++)
                C[i][j] += alpha * A[i][k] * B[k][j];
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_gemm(NI, NJ, NK, (real)1.5, (real)1.2, array[0], array[1], array[2]);
}
