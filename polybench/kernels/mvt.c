// x1 += A v1 and x2 += A' v2.
#include "kernel.h"

#ifndef N
enum { N = 2000 };
#endif

static void kernel_mvt(int n, real x1[DIM(N, n)], real x2[DIM(N, n)], real v1[DIM(N, n)], real v2[DIM(N, n)],
                       real A[DIM(N, n)][DIM(N, n)]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            x1[i] = x1[i] + A[i][j] * v1[j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            x2[i] = x2[i] + A[j][i] * v2[j];
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_mvt(N, array[0], array[1], array[2], array[3], array[4]);
}
