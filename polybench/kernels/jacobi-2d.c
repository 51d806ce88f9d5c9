// Five-point averages, from A to B and back.
#include "kernel.h"

#ifndef TSTEPS
enum { TSTEPS = 500, N = 1300 };
#endif

static void kernel_jacobi_2d(int tsteps, int n, real A[DIM(N, n)][DIM(N, n)], real B[DIM(N, n)][DIM(N, n)]) {
#pragma scop
    for (int t = 0; t < tsteps; t++) {
        for (int x = 1; x < n - 1; x++)
            for (int y = 1; y < n - 1; y++)
                B[x][y] = AS_REAL(0.2) * (A[x][y] + A[x][y - 1] + A[x][y + 1] + A[x + 1][y] + A[x - 1][y]);
        for (int x = 1; x < n - 1; x++)
            for (int y = 1; y < n - 1; y++)
                A[x][y] = AS_REAL(0.2) * (B[x][y] + B[x][y - 1] + B[x][y + 1] + B[x + 1][y] + B[x - 1][y]);
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_jacobi_2d(TSTEPS, N, array[0], array[1]);
}
