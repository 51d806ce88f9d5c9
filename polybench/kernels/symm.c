// C = alpha A B + beta C, for a symmetric A given by its lower triangle.
#include "kernel.h"

#ifndef M
enum { M = 1000, N = 1200 };
#endif

static void kernel_symm(int m, int n, real alpha, real beta, real C[DIM(M, m)][DIM(N, n)], real A[DIM(M, m)][DIM(M, m)],
                        real B[DIM(M, m)][DIM(N, n)]) {
    real left_of_diagonal;
#pragma scop
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            left_of_diagonal = 0;
            for (int k = 0; k < i; k++) {
                C[k][j] += alpha * B[i][j] * A[i][k];
                left_of_diagonal += B[k][j] * A[i][k];
            }
            C[i][j] = beta * C[i][j] + alpha * B[i][j] * A[i][i] + alpha * left_of_diagonal;
        }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_symm(M, N, (real)1.5, (real)1.2, array[0], array[1], array[2]);
}
