// A switch in a nest is modelled, whatever other switches the function has.
// runs: cpu
#define OWN_KERNEL
#include "nest.h"

KERNEL void kernel(int n, int mode) {
  switch (mode) {
  case 0: puts("a"); break;
  case 1: printf("%d\n", n); break;
  case 2: putchar('c'); break;
  case 3: fputs("d", stdout); break;
  case 5: printf("%d %d\n", n, n); break;
  }
  FOR(i, 0, n) FOR(j, 0, n) {
    FOR(k, 0, n) c[i][j] += a[i][k] * b[k][j];
    switch (mode) {
    case 0: case 7: c[i][j] *= 3; break;
    case 1: c[i][j] += 5; break;
    case 2: break;
    case 3: c[i][j] /= 7; break;
    default: c[i][j] = -c[i][j];
    }
  }
}

int main(void) { FOR(mode, 0, 8) fill(1, 2), kernel(size, mode), print_result(); }
