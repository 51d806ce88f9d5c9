// The two products of a BiCGStab step: s = A' r and q = A p.
#include "kernel.h"

#ifndef M
enum { M = 1900, N = 2100 };
#endif

void kernel_bicg(int m, int n, real A[DIM(N, n)][DIM(M, m)], real s[DIM(M, m)], real q[DIM(N, n)], real p[DIM(M, m)],
                 real r[DIM(N, n)]) {
#pragma scop
    for (int j = 0; j < m; j++)
        s[j] = 0;
    for (int i = 0; i < n; i++) {
        q[i] = 0;
        for (int j = 0; j < m; j++) {
            s[j] += r[i] * A[i][j];
            q[i] += A[i][j] * p[j];
        }
    }
#pragma endscop
}
