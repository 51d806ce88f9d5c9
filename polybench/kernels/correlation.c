// The correlation matrix of m variables, each observed n times.
#include "kernel.h"

#ifndef M
enum { M = 1200, N = 1400 };
#endif

static void kernel_correlation(int m, int n, real count, real data[DIM(N, n)][DIM(M, m)],
                               real corr[DIM(M, m)][DIM(M, m)], real mean[DIM(M, m)], real stddev[DIM(M, m)]) {
    const real negligible = (real)0.1;
#pragma scop
    for (int col = 0; col < m; col++) {
        mean[col] = 0;
        for (int row = 0; row < n; row++)
            mean[col] += data[row][col];
        mean[col] /= count;
    }
    for (int col = 0; col < m; col++) {
        stddev[col] = 0;
        for (int row = 0; row < n; row++)
            stddev[col] += (data[row][col] - mean[col]) * (data[row][col] - mean[col]);
        stddev[col] /= count;
        stddev[col] = SQRT(stddev[col]);
        stddev[col] = stddev[col] <= negligible ? 1 : stddev[col];
    }
    for (int row = 0; row < n; row++)
        for (int col = 0; col < m; col++) {
            data[row][col] -= mean[col];
            data[row][col] /= SQRT(count) * stddev[col];
        }
    for (int a = 0; a < m - 1; a++) {
        corr[a][a] = 1;
        for (int b = a + 1; b < m; b++) {
            corr[a][b] = 0;
            for (int row = 0; row < n; row++)
                corr[a][b] += data[row][a] * data[row][b];
            corr[b][a] = corr[a][b];
        }
    }
    corr[m - 1][m - 1] = 1;
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_correlation(M, N, (real)N, array[0], array[1], array[2], array[3]);
}
