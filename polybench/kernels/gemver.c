// A += u1 v1' + u2 v2', then x += beta A' y + z, then w += alpha A x.
#include "kernel.h"

#ifndef N
enum { N = 2000 };
#endif

static void kernel_gemver(int n, real alpha, real beta, real A[DIM(N, n)][DIM(N, n)], real u1[DIM(N, n)],
                          real v1[DIM(N, n)], real u2[DIM(N, n)], real v2[DIM(N, n)], real w[DIM(N, n)],
                          real x[DIM(N, n)], real y[DIM(N, n)], real z[DIM(N, n)]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            A[i][j] = A[i][j] + u1[i] * v1[j] + u2[i] * v2[j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            x[i] = x[i] + beta * A[j][i] * y[j];
    for (int i = 0; i < n; i++)
        x[i] = x[i] + z[i];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            w[i] = w[i] + alpha * A[i][j] * x[j];
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_gemver(N, (real)1.5, (real)1.2, array[0], array[1], array[2], array[3], array[4], array[5], array[6],
                  array[7], array[8]);
}
