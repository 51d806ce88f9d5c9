#include "blas.h"

void kernel_mvt(int n, real x1[n], real x2[n], real v1[n], real v2[n], real A[n][n]) {
    apply(CblasNoTrans, n, n, 1, *A, v1, 1, x1);
    apply(CblasTrans, n, n, 1, *A, v2, 1, x2);
}
