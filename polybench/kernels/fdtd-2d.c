// Maxwell's equations on a plane, by finite differences in the time domain.
#include "kernel.h"

#ifndef TMAX
enum { TMAX = 500, NX = 1000, NY = 1200 };
#endif

static void kernel_fdtd_2d(int tmax, int nx, int ny, real ex[DIM(NX, nx)][DIM(NY, ny)],
                           real ey[DIM(NX, nx)][DIM(NY, ny)], real hz[DIM(NX, nx)][DIM(NY, ny)],
                           real source[DIM(TMAX, tmax)]) {
#pragma scop
    for (int t = 0; t < tmax; t++) {
        for (int y = 0; y < ny; y++)
            ey[0][y] = source[t];
        for (int x = 1; x < nx; x++)
            for (int y = 0; y < ny; y++)
                ey[x][y] = ey[x][y] - AS_REAL(0.5) * (hz[x][y] - hz[x - 1][y]);
        for (int x = 0; x < nx; x++)
            for (int y = 1; y < ny; y++)
                ex[x][y] = ex[x][y] - AS_REAL(0.5) * (hz[x][y] - hz[x][y - 1]);
        for (int x = 0; x < nx - 1; x++)
            for (int y = 0; y < ny - 1; y++)
                hz[x][y] = hz[x][y] - AS_REAL(0.7) * (ex[x][y + 1] - ex[x][y] + ey[x + 1][y] - ey[x][y]);
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_fdtd_2d(TMAX, NX, NY, array[0], array[1], array[2], array[3]);
}
