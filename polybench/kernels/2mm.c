// D = alpha A B C + beta D.
#include "kernel.h"

#ifndef NI
enum { NI = 800, NJ = 900, NK = 1100, NL = 1200 };
#endif

static void kernel_2mm(int ni, int nj, int nk, int nl, real alpha, real beta, real AB[DIM(NI, ni)][DIM(NJ, nj)],
                       real A[DIM(NI, ni)][DIM(NK, nk)], real B[DIM(NK, nk)][DIM(NJ, nj)],
                       real C[DIM(NJ, nj)][DIM(NL, nl)], real D[DIM(NI, ni)][DIM(NL, nl)]) {
#pragma scop
    for (int i = 0; i < ni; i++)
        for (int j = 0; j < nj; j++) {
            AB[i][j] = 0;
            for (int k = 0; k < nk; k++)
                AB[i][j] += alpha * A[i][k] * B[k][j];
        }
    for (int i = 0; i < ni; i++)
        for (int l = 0; l < nl; l++) {
            D[i][l] *= beta;
            for (int j = 0; j < nj; j++)
                D[i][l] += AB[i][j] * C[j][l];
        }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_2mm(NI, NJ, NK, NL, (real)1.5, (real)1.2, array[0], array[1], array[2], array[3], array[4]);
}
