#include "blas.h"

void kernel_gesummv(int n, real alpha, real beta, real A[n][n], real B[n][n], real Ax[n], real x[n], real y[n]) {
    apply(CblasNoTrans, n, n, 1, *A, x, 0, Ax);
    apply(CblasNoTrans, n, n, beta, *B, x, 0, y);
    BLAS(axpy)(n, alpha, Ax, 1, y, 1);
}
