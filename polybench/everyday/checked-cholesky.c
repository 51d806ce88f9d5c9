// A Cholesky factorisation by columns that says where the matrix is not positive definite.
#include "everyday.h"

KERNEL int factorise(int n, double *a) {
    for (int j = 0; j < n; j++)
        for (int i = j; i < n; i++) {
            double sum = a[i * n + j];
            for (int k = 0; k < j; k++)
                sum -= a[i * n + k] * a[j * n + k];
            if (i > j)
                a[i * n + j] = sum / a[j * n + j];
            else if (sum > 0)
                a[j * n + j] = sqrt(sum);
            else
                return j + 1;
        }
    return 0;
}

int main(void) {
    int n = scaled(1400), failed;
    double *a = numbers((size_t)n * n);
    for (int i = 0; i < n; i++)
        a[i * n + i] += n;
    TIMED(failed = factorise(n, a));
    print_sums(a, (size_t)n * n);
    return failed != 0;
}
