#include "blas.h"

void kernel_correlation(int m, int n, real count, real data[n][m], real corr[m][m], real mean[m], real stddev[m]) {
    centre_columns(n, m, count, data, mean);
    for (int col = 0; col < m; col++)
        stddev[col] = 0;
    for (int row = 0; row < n; row++)
        for (int col = 0; col < m; col++)
            stddev[col] += data[row][col] * data[row][col];
    for (int col = 0; col < m; col++) {
        const real deviation = SQRT(stddev[col] / count);
        stddev[col] = deviation <= (real)0.1 ? 1 : deviation;
    }
    const real root = SQRT(count);
    for (int row = 0; row < n; row++)
        for (int col = 0; col < m; col++)
            data[row][col] /= root * stddev[col];
    BLAS(syrk)(CblasRowMajor, CblasUpper, CblasTrans, m, n, 1, *data, m, 0, *corr, m);
    mirror_upper_triangle(m, corr);
    for (int col = 0; col < m; col++)
        corr[col][col] = 1;
}
