#include "blas.h"

void kernel_cholesky(int n, real A[n][n]) {
    // LAPACK stores by column, so its upper triangle is our lower one.
    char upper = 'U';
    int info;
    LAPACK(potrf)(&upper, &n, *A, &n, &info);
}
