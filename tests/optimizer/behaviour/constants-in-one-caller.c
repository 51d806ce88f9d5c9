// A multiply-add that folds in one caller only, or on either side of a choice, costs no other function its new code.
// runs: threads
#include "nest.h"

void step(int n, double rate, double weight) { FOR(j, 0, n) FOR(i, 0, n) c[i][j] += rate * weight; }
KERNEL void choose(int n) { FOR(j, 0, n) FOR(i, 0, n) c[i][j] = (a[i][j] > 3 ? 0.1 : 0.3) * 0.7 + 0.01; }

void (*volatile unseen)(int, double, double) = step;
int main(void) {
  fill(2.3, 2), choose(size), print_result();
  step(size, 0.1, 9.81), print_result(), unseen(size, 0.1, 9.81), print_result();
  kernel(size), print_result();
}
