// A division and a root under a condition raise nothing where it is false.
// runs: threads
// with: --polyopt-force
#define OWN_KERNEL
#include "nest.h"

#include <math.h>

KERNEL void kernel(int n) {
  FOR(j, 0, n) FOR(i, 0, n) if (b[i][j] > 0) c[i][j] = sqrt(b[i][j]) + a[i][j] / b[i][j];
}

int main(void) {
  FOR(i, 0, N) FOR(j, 0, N) a[i][j] = 8, b[i][j] = (i + j) % 3 * 4 - 4;
  kernel(size);
  printf("%d ", fetestexcept(FE_ALL_EXCEPT));
  print_result();
}
