// Constants meet in a multiply-add only once LLVM has inlined the function.
// runs: cpu
#define OWN_KERNEL
#include "nest.h"

static const double weights[] = {0.1, 0.7};
static double bias = 0.3;

static void kernel(int n, double rate, const double *weight) {
  FOR(j, 0, n) FOR(i, 0, n) c[i][j] = (a[i][j] - rate * weight[1]) * (rate * bias + weight[0]);
}

KERNEL void step(int n) { kernel(n, 9.81, weights); }

int main(void) { fill(2.3, 2), step(size), print_result(); }
