// Workers round as the caller does at the time, and hand it their exception flags.
// runs: threads
#include "nest.h"

int main(void) {
  for (int row = 0; row < N; row += 50) {
    fill(0.1, 0.7);
    a[row][3] = 1e308;
    fesetround(row % 100 ? FE_DOWNWARD : FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    kernel(size);
    printf("%d ", fetestexcept(FE_ALL_EXCEPT));
    print_result();
  }
}
