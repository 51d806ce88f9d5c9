// Factors A = Q R by the modified Gram-Schmidt process.
#include "kernel.h"

#ifndef M
enum { M = 1000, N = 1200 };
#endif

static void kernel_gramschmidt(int m, int n, real A[DIM(M, m)][DIM(N, n)], real R[DIM(N, n)][DIM(N, n)],
                               real Q[DIM(M, m)][DIM(N, n)]) {
    real squares;
#pragma scop
    for (int k = 0; k < n; k++) {
        squares = 0;
        for (int i = 0; i < m; i++)
            squares += A[i][k] * A[i][k];
        R[k][k] = SQRT(squares);
        for (int i = 0; i < m; i++)
            Q[i][k] = A[i][k] / R[k][k];
        for (int j = k + 1; j < n; j++) {
            R[k][j] = 0;
            for (int i = 0; i < m; i++)
                R[k][j] += Q[i][k] * A[i][j];
            for (int i = 0; i < m; i++)
                A[i][j] = A[i][j] - Q[i][k] * R[k][j];
        }
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_gramschmidt(M, N, array[0], array[1], array[2]);
}
