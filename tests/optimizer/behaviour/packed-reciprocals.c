// Packing computes on the rows that a strip lacks, and on fewer lanes than a register has.
// runs: threads
#define OWN_KERNEL
#include "nest.h"

float x[N][N], y[N][N], z[N][N];
KERNEL void kernel(int n) { FOR(i, 0, n) FOR(j, 0, n) FOR(k, 0, n) z[i][j] += (1 / x[i][k]) * (3 / y[k][j]); }

int main(void) {
  FOR(i, 0, N) FOR(j, 0, N) x[i][j] = y[i][j] = 2;
  kernel(size);
  printf("%d %g\n", fetestexcept(FE_ALL_EXCEPT), z[N - 1][N - 1]);
}
