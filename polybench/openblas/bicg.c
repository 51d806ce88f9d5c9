#include "blas.h"

void kernel_bicg(int m, int n, real A[n][m], real s[m], real q[n], real p[m], real r[n]) {
    apply(CblasTrans, n, m, 1, *A, r, 0, s);
    apply(CblasNoTrans, n, m, 1, *A, p, 0, q);
}
