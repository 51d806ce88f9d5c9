// A callee with a large frame is not inlined into a function that recurs.
// runs: cpu
#define OWN_KERNEL
#include "nest.h"

KERNEL int use(volatile char *buffer) { return *buffer = 1; }
int with_buffer(void) { char buffer[1 << 16]; return use(buffer); }

KERNEL int kernel(int n, int depth) {
  if (depth > 0)
    return with_buffer() ^ kernel(n, depth - 1) * 3;
  FOR(j, 0, n) FOR(i, 0, n) c[i][j] += a[i][j];
  return 0;
}

int main(void) { fill(1, 2), printf("%d ", kernel(size, 1000)), print_result(); }
