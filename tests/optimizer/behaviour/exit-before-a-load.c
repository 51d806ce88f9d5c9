// The first iteration ends the program, and only the second would read the bound.
// runs: original
#define OWN_KERNEL
#include "nest.h"

KERNEL void kernel(int n, const int *bound, int is_fine) {
  FOR(i, 0, n) {
    if (i > 0)
      FOR(j, 0, *bound) c[j][i] += a[j][i];
    if (!is_fine)
      exit(0);
  }
}

const int *volatile nowhere;
int main(void) { kernel(size, nowhere, size < 0); }
