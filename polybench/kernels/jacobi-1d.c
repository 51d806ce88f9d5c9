// Three-point averages, from A to B and back. The weight is a double for every element type.
#include "kernel.h"

#ifndef TSTEPS
enum { TSTEPS = 500, N = 2000 };
#endif

static void kernel_jacobi_1d(int tsteps, int n, real A[DIM(N, n)], real B[DIM(N, n)]) {
#pragma scop
    for (int t = 0; t < tsteps; t++) {
        for (int x = 1; x < n - 1; x++)
            B[x] = AS_REAL(0.33333 * (A[x - 1] + A[x] + A[x + 1]));
        for (int x = 1; x < n - 1; x++)
            A[x] = AS_REAL(0.33333 * (B[x - 1] + B[x] + B[x + 1]));
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_jacobi_1d(TSTEPS, N, array[0], array[1]);
}
