// Arrays in separate scopes share their place on the stack, around nests and inside them.
// runs: cpu
#define OWN_KERNEL
#include "nest.h"

#define SCOPE(first, second) { double big[1200][N]; FOR(j, 0, n) FOR(i, 0, n) big[i][j] = first[i][j] + j; \
                                                   FOR(j, 0, n) FOR(i, 0, n) second[i][j] += big[n - 1 - i][j]; }
KERNEL void kernel(int n) {
  SCOPE(a, b) SCOPE(b, c) SCOPE(c, a) SCOPE(a, c)
  FOR(t, 0, 2) { SCOPE(a, b) SCOPE(b, c) SCOPE(c, a) SCOPE(a, c) }
}

int main(void) { fill(1, 2), kernel(size), print_result(); }
