#include "blas.h"

void kernel_symm(int m, int n, real alpha, real beta, real C[m][n], real A[m][m], real B[m][n]) {
    BLAS(symm)(CblasRowMajor, CblasLeft, CblasLower, m, n, alpha, *A, m, *B, n, beta, *C, n);
}
