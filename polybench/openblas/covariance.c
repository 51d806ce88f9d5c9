#include "blas.h"

void kernel_covariance(int m, int n, real count, real data[n][m], real cov[m][m], real mean[m]) {
    centre_columns(n, m, count, data, mean);
    BLAS(syrk)(CblasRowMajor, CblasUpper, CblasTrans, m, n, 1 / (count - 1), *data, m, 0, *cov, m);
    mirror_upper_triangle(m, cov);
}
