// Solves the Yule-Walker equations by Durbin's recursion.
#include "kernel.h"

#ifndef N
enum { N = 2000 };
#endif

static void kernel_durbin(int n, real r[DIM(N, n)], real y[DIM(N, n)]) {
    real next[DIM(N, n)];
    real reflection, error, dot;
#pragma scop
    y[0] = -r[0];
    error = 1;
    reflection = -r[0];
    for (int k = 1; k < n; k++) {
        error = (1 - reflection * reflection) * error;
        dot = 0;
        for (int i = 0; i < k; i++)
            dot += r[k - i - 1] * y[i];
        reflection = -(r[k] + dot) / error;
        for (int i = 0; i < k; i++)
            next[i] = y[i] + reflection * y[k - i - 1];
        for (int i = 0; i < k; i++)
            y[i] = next[i];
        y[k] = reflection;
    }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_durbin(N, array[0], array[1]);
}
