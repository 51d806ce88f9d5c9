#include "blas.h"

void kernel_syrk(int n, int m, real alpha, real beta, real C[n][n], real A[n][m]) {
    BLAS(syrk)(CblasRowMajor, CblasLower, CblasNoTrans, n, m, alpha, *A, m, beta, *C, n);
}
