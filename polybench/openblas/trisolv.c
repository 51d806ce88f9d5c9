#include "blas.h"

void kernel_trisolv(int n, real L[n][n], real x[n], real b[n]) {
    BLAS(copy)(n, b, 1, x, 1);
    BLAS(trsv)(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, n, *L, n, x, 1);
}
