// G = (A B) (C D).
#include "kernel.h"

#ifndef NI
enum { NI = 800, NJ = 900, NK = 1000, NL = 1100, NM = 1200 };
#endif

static void kernel_3mm(int ni, int nj, int nk, int nl, int nm, real AB[DIM(NI, ni)][DIM(NJ, nj)],
                       real A[DIM(NI, ni)][DIM(NK, nk)], real B[DIM(NK, nk)][DIM(NJ, nj)],
                       real CD[DIM(NJ, nj)][DIM(NL, nl)], real C[DIM(NJ, nj)][DIM(NM, nm)],
                       real D[DIM(NM, nm)][DIM(NL, nl)], real G[DIM(NI, ni)][DIM(NL, nl)]) {
#pragma scop
    for (int i = 0; i < ni; i++)
        for (int j = 0; j < nj; j++) {
            AB[i][j] = 0;
            for (int k = 0; k < nk; k++)
                AB[i][j] += A[i][k] * B[k][j];
        }
    for (int j = 0; j < nj; j++)
        for (int l = 0; l < nl; l++) {
            CD[j][l] = 0;
            for (int m = 0; m < nm; m++)
                CD[j][l] += C[j][m] * D[m][l];
        }
    for (int i = 0; i < ni; i++)
        for (int l = 0; l < nl; l++) {
            G[i][l] = 0;
            for (int j = 0; j < nj; j++)
                G[i][l] += AB[i][j] * CD[j][l];
        }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_3mm(NI, NJ, NK, NL, NM, array[0], array[1], array[2], array[3], array[4], array[5], array[6]);
}
