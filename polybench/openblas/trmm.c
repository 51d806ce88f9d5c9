#include "blas.h"

void kernel_trmm(int m, int n, real alpha, real A[m][m], real B[m][n]) {
    BLAS(trmm)(CblasRowMajor, CblasLeft, CblasLower, CblasTrans, CblasUnit, m, n, alpha, *A, m, *B, n);
}
