// B = alpha A' B, for a lower triangular A with a unit diagonal.
#include "kernel.h"

#ifndef M
enum { M = 1000, N = 1200 };
#endif

static void kernel_trmm(int m, int n, real alpha, real A[DIM(M, m)][DIM(M, m)], real B[DIM(M, m)][DIM(N, n)]) {
#pragma scop
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            for (int k = i + 1; k < m; k++)
                B[i][j] += A[k][i] * B[k][j];
            B[i][j] = alpha * B[i][j];
        }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_trmm(M, N, (real)1.5, array[0], array[1]);
}
