#include "blas.h"

void kernel_gemm(int ni, int nj, int nk, real alpha, real beta, real C[ni][nj], real A[ni][nk], real B[nk][nj]) {
    multiply(ni, nj, nk, alpha, *A, *B, beta, *C);
}
