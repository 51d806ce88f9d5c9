// Heat flow in a cube, by explicit steps from A to B and back.
#include "kernel.h"

#ifndef TSTEPS
enum { TSTEPS = 500, N = 120 };
#endif

static void kernel_heat_3d(int tsteps, int n, real A[DIM(N, n)][DIM(N, n)][DIM(N, n)],
                           real B[DIM(N, n)][DIM(N, n)][DIM(N, n)]) {
    // In PolyBench, this one bound is a constant.
    (void)tsteps;
#pragma scop
    for (int t = 1; t <= TSTEPS; t++) {
        for (int x = 1; x < n - 1; x++)
            for (int y = 1; y < n - 1; y++)
                for (int z = 1; z < n - 1; z++)
                    B[x][y][z] = AS_REAL(0.125) * (A[x + 1][y][z] - 2 * A[x][y][z] + A[x - 1][y][z]) +
                                 AS_REAL(0.125) * (A[x][y + 1][z] - 2 * A[x][y][z] + A[x][y - 1][z]) +
                                 AS_REAL(0.125) * (A[x][y][z + 1] - 2 * A[x][y][z] + A[x][y][z - 1]) + A[x][y][z];
        for (int x = 1; x < n - 1; x++)
            for (int y = 1; y < n - 1; y++)
                for (int z = 1; z < n - 1; z++)
                    A[x][y][z] = AS_REAL(0.125) * (B[x + 1][y][z] - 2 * B[x][y][z] + B[x - 1][y][z]) +
                                 AS_REAL(0.125) * (B[x][y + 1][z] - 2 * B[x][y][z] + B[x][y - 1][z]) +
                                 AS_REAL(0.125) * (B[x][y][z + 1] - 2 * B[x][y][z] + B[x][y][z - 1]) + B[x][y][z];
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_heat_3d(TSTEPS, N, array[0], array[1]);
}
