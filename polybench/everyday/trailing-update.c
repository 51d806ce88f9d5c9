// The update of a blocked factorisation, on column-major blocks with leading dimensions.
#include "everyday.h"

KERNEL void update(int m, int n, int depth, const double *a, int lda, const double *b, int ldb, double *c, int ldc) {
    for (int j = 0; j < n; j++)
        for (int k = 0; k < depth; k++)
            for (int i = 0; i < m; i++)
                c[i + j * ldc] -= a[i + k * lda] * b[k + j * ldb];
}

int main(void) {
    int n = scaled(2000), panel = n / 8;
    double *whole = numbers(n * n), *right = whole + panel * n;
    TIMED(update(n - panel, n - panel, panel, whole + panel, n, right, unknown(n), right + panel, unknown(n)));
    print_sums(whole, n * n);
}
