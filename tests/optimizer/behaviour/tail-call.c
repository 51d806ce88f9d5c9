// A nest that leaves a value behind does not keep a tail call from becoming a jump.
// runs: cpu
#define OWN_KERNEL
#include "nest.h"

KERNEL double kernel(int rounds, double last) {
  if (rounds == 0)
    return last;
  int n = rounds == 1 ? size : size - N + 1;
  FOR(j, 0, n) FOR(i, 0, n) last = c[i][j] += a[i][j];
  return kernel(rounds - 1, last);
}

int main(void) {
  fill(1, 2), printf("%g ", kernel(400000, 0)), print_result();
}
