// The covariance matrix of m variables, each observed n times.
#include "kernel.h"

#ifndef M
enum { M = 1200, N = 1400 };
#endif

static void kernel_covariance(int m, int n, real count, real data[DIM(N, n)][DIM(M, m)], real cov[DIM(M, m)][DIM(M, m)],
                              real mean[DIM(M, m)]) {
#pragma scop
    for (int col = 0; col < m; col++) {
        mean[col] = 0;
        for (int row = 0; row < n; row++)
            mean[col] += data[row][col];
        mean[col] /= count;
    }
    for (int row = 0; row < n; row++)
        for (int col = 0; col < m; col++)
            data[row][col] -= mean[col];
    for (int a = 0; a < m; a++)
        for (int b = a; b < m; b++) {
            cov[a][b] = 0;
            for (int row = 0; row < n; row++)
                cov[a][b] += data[row][a] * data[row][b];
            cov[a][b] /= count - 1;
            cov[b][a] = cov[a][b];
        }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_covariance(M, N, (real)N, array[0], array[1], array[2]);
}
