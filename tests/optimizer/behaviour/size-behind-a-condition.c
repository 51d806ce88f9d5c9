// The size is read only where the data asks for it, and the first call has none.
// runs: threads
// with: --polyopt-force
#define OWN_KERNEL
#include "nest.h"

KERNEL void kernel(int n, const int *restrict columns) {
  FOR(i, 0, n) FOR(k, 0, n) if (a[i][k] != 0) FOR(j, 0, *columns) c[i][j] += a[i][k] * b[k][j];
}

PLAIN int main(void) {
  int columns = N, *volatile nowhere = (int *)4096;
  kernel(size, nowhere);
  fill(1, 2);
  kernel(size, &columns);
  print_result();
}
