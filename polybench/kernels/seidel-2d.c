// Nine-point averages in place, so that each point sees the new values before it.
#include "kernel.h"

#ifndef TSTEPS
enum { TSTEPS = 500, N = 2000 };
#endif

static void kernel_seidel_2d(int tsteps, int n, real A[DIM(N, n)][DIM(N, n)]) {
#pragma scop
    for (int t = 0; t < tsteps; t++)
        for (int x = 1; x < n - 1; x++)
            for (int y = 1; y < n - 1; y++)
                A[x][y] = (A[x - 1][y - 1] + A[x - 1][y] + A[x - 1][y + 1] + A[x][y - 1] + A[x][y] + A[x][y + 1] +
                           A[x + 1][y - 1] + A[x + 1][y] + A[x + 1][y + 1]) /
                          9;
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_seidel_2d(TSTEPS, N, array[0]);
}
