// The rows after the failing one do not exist.
// runs: original
// with: --polyopt-force
#define OWN_KERNEL
#include "nest.h"
#include <math.h>
#include <sys/mman.h>

enum { PITCH = 512, ROWS = 40 };

KERNEL int kernel(int n, double (*l)[PITCH]) {
  FOR(i, 0, n) FOR(j, 0, i + 1) {
    double sum = l[i][j];
    FOR(k, 0, j) sum -= l[i][k] * l[j][k];
    if (i == j && sum <= 0)
      return i;
    l[i][j] = i == j ? sqrt(sum) : sum / l[j][j];
  }
  return -1;
}

PLAIN int main(void) {
  double (*l)[PITCH] = mmap(NULL, N * sizeof *l, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(l + ROWS, (N - ROWS) * sizeof *l, PROT_NONE);
  FOR(i, 0, ROWS - 1) l[i][i] = 9;
  printf("%d\n", kernel(size, l));
}
