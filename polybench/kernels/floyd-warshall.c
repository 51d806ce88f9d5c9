// The lengths of the shortest paths between all pairs of nodes.
#define INT_BY_DEFAULT
#include "kernel.h"

#ifndef N
enum { N = 2800 };
#endif

static void kernel_floyd_warshall(int n, real path[DIM(N, n)][DIM(N, n)]) {
#pragma scop
    for (int via = 0; via < n; via++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                path[i][j] = path[i][j] < path[i][via] + path[via][j] ? path[i][j] : path[i][via] + path[via][j];
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_floyd_warshall(N, array[0]);
}
