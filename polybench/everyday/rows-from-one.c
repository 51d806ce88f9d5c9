// An LU factorisation on row pointers that count from 1.
#include "everyday.h"

KERNEL void factorise(int n, double **a) {
    for (int k = 1; k <= n; k++)
        for (int i = k + 1; i <= n; i++) {
            a[i][k] /= a[k][k];
            for (int j = k + 1; j <= n; j++)
                a[i][j] -= a[i][k] * a[k][j];
        }
}

int main(void) {
    int n = scaled(1400);
    double **a = rows_of_numbers(n + 1, n + 1);
    for (int i = 1; i <= n; i++)
        a[i][i] += n;
    TIMED(factorise(n, a));
    for (int i = 1; i <= n; i++)
        print_sums(a[i], n + 1);
}
