#include "blas.h"

void kernel_atax(int m, int n, real A[m][n], real x[n], real y[n], real Ax[m]) {
    apply(CblasNoTrans, m, n, 1, *A, x, 0, Ax);
    apply(CblasTrans, m, n, 1, *A, Ax, 0, y);
}
