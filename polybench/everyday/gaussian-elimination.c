// Gaussian elimination with partial pivoting, on row pointers and a right-hand side.
#include "everyday.h"

KERNEL int eliminate(int n, double **a, double *b) {
    for (int k = 0; k < n; k++) {
        int best = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(a[i][k]) > fabs(a[best][k]))
                best = i;
        if (a[best][k] == 0)
            return 0;
        double *row = a[k], value = b[k];
        a[k] = a[best], a[best] = row;
        b[k] = b[best], b[best] = value;
        for (int i = k + 1; i < n; i++) {
            double factor = a[i][k] / a[k][k];
            for (int j = k + 1; j < n; j++)
                a[i][j] -= factor * a[k][j];
            b[i] -= factor * b[k];
        }
    }
    return 1;
}

int main(void) {
    int n = scaled(1400), is_regular;
    double **a = rows_of_numbers(n, n), *b = numbers(n);
    // One large element in each row and column, so that compilers that round differently find the same pivots.
    for (int i = 0; i < n; i++)
        a[i][n - 1 - i] += n;
    TIMED(is_regular = eliminate(n, a, b));
    for (int i = 0; i < n; i++)
        print_sums(a[i] + i, n - i);
    print_sums(b, n);
    return !is_regular;
}
