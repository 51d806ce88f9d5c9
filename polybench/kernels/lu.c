// Factors A = L U in place, row by row, without pivoting.
#include "kernel.h"

#ifndef N
enum { N = 2000 };
#endif

static void kernel_lu(int n, real A[DIM(N, n)][DIM(N, n)]) {
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            for (int k = 0; k < j; k++)
                A[i][j] -= A[i][k] * A[k][j];
            A[i][j] /= A[j][j];
        }
        for (int j = i; j < n; j++)
            for (int k = 0; k < i; k++)
                A[i][j] -= A[i][k] * A[k][j];
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_lu(N, array[0]);
}
