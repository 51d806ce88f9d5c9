#include "blas.h"

void kernel_ludcmp(int n, real A[n][n], real b[n], real x[n], real y[n]) {
    factor_lu(n, A);
    BLAS(copy)(n, b, 1, y, 1);
    BLAS(trsv)(CblasRowMajor, CblasLower, CblasNoTrans, CblasUnit, n, *A, n, y, 1);
    BLAS(copy)(n, y, 1, x, 1);
    BLAS(trsv)(CblasRowMajor, CblasUpper, CblasNoTrans, CblasNonUnit, n, *A, n, x, 1);
}
