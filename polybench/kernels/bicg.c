// The two products of a BiCGStab step: s = A' r and q = A p.
#include "kernel.h"

#ifndef M
enum { M = 1900, N = 2100 };
#endif

static void kernel_bicg(int m, int n, real A[DIM(N, n)][DIM(M, m)], real s[DIM(M, m)], real q[DIM(N, n)],
                        real p[DIM(M, m)], real r[DIM(N, n)]) {
#pragma scop
    for (int j = 0; j < m; j++)
        s[j] = 0;
    for (int i = 0; i < n; i++) {
        q[i] = 0;
        for (int j = 0; j < m; j++) {
            s[j] = s[j] + r[i] * A[i][j];
            q[i] = q[i] + A[i][j] * p[j];
        }
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_bicg(M, N, array[0], array[1], array[2], array[3], array[4]);
}
