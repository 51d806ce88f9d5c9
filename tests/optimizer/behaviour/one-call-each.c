// A costly call is made as often as in the source, whoever uses its result.
// runs: threads
#define OWN_KERNEL
#include "nest.h"

#include <math.h>

static long calls;
double counted(double x) __asm__("__wrap_tanh");
double counted(double x) { return __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED), x / 2; }

KERNEL void kernel(int n) {
  FOR(j, 0, n) FOR(i, 0, n) {
    double t = tanh(a[i][j]);
    if (i != 3)
      b[i][j] = t;
    c[i][j] = t + 1;
  }
  FOR(j, 0, n) {
    double t = tanh(a[0][j]);
    FOR(i, 0, n) c[i][j] *= t;
  }
}

int main(void) { fill(1, 2), kernel(size), printf("%ld ", calls), print_result(); }
