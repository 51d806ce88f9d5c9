#include "blas.h"

void kernel_3mm(int ni, int nj, int nk, int nl, int nm, real AB[ni][nj], real A[ni][nk], real B[nk][nj],
                real CD[nj][nl], real C[nj][nm], real D[nm][nl], real G[ni][nl]) {
    multiply(ni, nj, nk, 1, *A, *B, 0, *AB);
    multiply(nj, nl, nm, 1, *C, *D, 0, *CD);
    multiply(ni, nl, nj, 1, *AB, *CD, 0, *G);
}
