#include "blas.h"

void kernel_gemver(int n, real alpha, real beta, real A[n][n], real u1[n], real v1[n], real u2[n], real v2[n],
                   real w[n], real x[n], real y[n], real z[n]) {
    BLAS(ger)(CblasRowMajor, n, n, 1, u1, 1, v1, 1, *A, n);
    BLAS(ger)(CblasRowMajor, n, n, 1, u2, 1, v2, 1, *A, n);
    apply(CblasTrans, n, n, beta, *A, y, 1, x);
    BLAS(axpy)(n, 1, z, 1, x, 1);
    apply(CblasNoTrans, n, n, alpha, *A, x, 1, w);
}
