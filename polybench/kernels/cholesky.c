// Factors A = L L', row by row, into the lower triangle of A.
#include "kernel.h"

#ifndef N
enum { N = 2000 };
#endif

static void kernel_cholesky(int n, real A[DIM(N, n)][DIM(N, n)]) {
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            for (int k = 0; k < j; k++)
                A[i][j] -= A[i][k] * A[j][k];
            A[i][j] /= A[j][j];
        }
        for (int k = 0; k < i; k++)
            A[i][i] -= A[i][k] * A[i][k];
        A[i][i] = SQRT(A[i][i]);
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_cholesky(N, array[0]);
}
