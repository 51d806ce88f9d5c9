// Pairs that overflow or divide by zero lie just outside the domain, in lanes of the same tiles.
// runs: threads
#define OWN_KERNEL
#include "nest.h"

KERNEL void kernel(int n) {
  FOR(i, 0, n) FOR(j, 0, i) FOR(k, 0, n) c[i][j] += a[i][k] / (a[i][k] - b[k][j]);
}

int main(void) {
  FOR(i, 0, N) FOR(k, 0, N) a[i][k] = b[k][i] = i + 1;
  kernel(size);
  printf("%d ", fetestexcept(FE_ALL_EXCEPT));
  print_result();
}
