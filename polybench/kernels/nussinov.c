// Nussinov's RNA folding: the most base pairs in each stretch of a sequence.
#define INT_BY_DEFAULT
#include "kernel.h"

#ifndef N
enum { N = 2500 };
#endif

#define LARGER(a, b) ((a) >= (b) ? (a) : (b))
#define PAIRS(a, b) ((a) + (b) == 3 ? 1 : 0)

static void kernel_nussinov(int n, char seq[DIM(N, n)], real table[DIM(N, n)][DIM(N, n)]) {
#pragma scop
    for (int i = n - 1; i >= 0; i--)
        for (int j = i + 1; j < n; j++) {
            // The tests on the table's edges always hold, but are part of the benchmark.
            if (j - 1 >= 0)
                table[i][j] = LARGER(table[i][j], table[i][j - 1]);
            if (i + 1 < n)
                table[i][j] = LARGER(table[i][j], table[i + 1][j]);
            if (j - 1 >= 0 && i + 1 < n) {
                if (i < j - 1)
                    table[i][j] = LARGER(table[i][j], table[i + 1][j - 1] + PAIRS(seq[i], seq[j]));
                else
                    table[i][j] = LARGER(table[i][j], table[i + 1][j - 1]);
            }
            for (int k = i + 1; k < j; k++)
                table[i][j] = LARGER(table[i][j], table[i][k] + table[k + 1][j]);
        }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_nussinov(N, array[0], array[1]);
}
