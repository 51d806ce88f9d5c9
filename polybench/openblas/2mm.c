#include "blas.h"

void kernel_2mm(int ni, int nj, int nk, int nl, real alpha, real beta, real AB[ni][nj], real A[ni][nk], real B[nk][nj],
                real C[nj][nl], real D[ni][nl]) {
    multiply(ni, nj, nk, alpha, *A, *B, 0, *AB);
    multiply(ni, nl, nj, 1, *AB, *C, beta, *D);
}
