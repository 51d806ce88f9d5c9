// Heat flow in a square by alternating directions: a tridiagonal solve for each column, then for each row.
#include "kernel.h"

#ifndef TSTEPS
enum { TSTEPS = 500, N = 1000 };
#endif

static void kernel_adi(int tsteps, int n, real u[DIM(N, n)][DIM(N, n)], real v[DIM(N, n)][DIM(N, n)],
                       real p[DIM(N, n)][DIM(N, n)], real q[DIM(N, n)][DIM(N, n)]) {
    real spacing, step, rate_x, rate_y, side_x, side_y, centre_x, centre_y;
#pragma scop
    spacing = 1 / (real)n;
    step = 1 / (real)tsteps;
    rate_x = 2 * step / (spacing * spacing);
    rate_y = step / (spacing * spacing);
    side_x = -rate_x / 2;
    side_y = -rate_y / 2;
    centre_x = 1 + rate_x;
    centre_y = 1 + rate_y;
    for (int t = 1; t <= tsteps; t++) {
        for (int i = 1; i < n - 1; i++) {
            v[0][i] = 1;
            p[i][0] = 0;
            q[i][0] = v[0][i];
            for (int j = 1; j < n - 1; j++) {
                p[i][j] = -side_x / (side_x * p[i][j - 1] + centre_x);
                q[i][j] = (-side_y * u[j][i - 1] + (1 + 2 * side_y) * u[j][i] - side_y * u[j][i + 1] -
                           side_x * q[i][j - 1]) /
                          (side_x * p[i][j - 1] + centre_x);
            }
            v[n - 1][i] = 1;
            for (int j = n - 2; j >= 1; j--)
                v[j][i] = p[i][j] * v[j + 1][i] + q[i][j];
        }
        for (int i = 1; i < n - 1; i++) {
            u[i][0] = 1;
            p[i][0] = 0;
            q[i][0] = u[i][0];
            for (int j = 1; j < n - 1; j++) {
                p[i][j] = -side_y / (side_y * p[i][j - 1] + centre_y);
                q[i][j] = (-side_x * v[i - 1][j] + (1 + 2 * side_x) * v[i][j] - side_x * v[i + 1][j] -
                           side_y * q[i][j - 1]) /
                          (side_y * p[i][j - 1] + centre_y);
            }
            u[i][n - 1] = 1;
            for (int j = n - 2; j >= 1; j--)
                u[i][j] = p[i][j] * u[i][j + 1] + q[i][j];
        }
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_adi(TSTEPS, N, array[0], array[1], array[2], array[3]);
}
