#include "blas.h"

void kernel_syr2k(int n, int m, real alpha, real beta, real C[n][n], real A[n][m], real B[n][m]) {
    BLAS(syr2k)(CblasRowMajor, CblasLower, CblasNoTrans, n, m, alpha, *A, m, *B, m, beta, *C, n);
}
