// Solves L x = b by forward substitution.
#include "kernel.h"

#ifndef N
enum { N = 2000 };
#endif

static void kernel_trisolv(int n, real L[DIM(N, n)][DIM(N, n)], real x[DIM(N, n)], real b[DIM(N, n)]) {
#pragma scop
    for (int i = 0; i < n; i++) {
        x[i] = b[i];
        for (int j = 0; j < i; j++)
            x[i] -= L[i][j] * x[j];
        x[i] = x[i] / L[i][i];
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_trisolv(N, array[0], array[1], array[2]);
}
