// What a block of steps has computed beyond the failing one, such as the root of a negative number, leaves no trace.
// runs: threads
#define OWN_KERNEL
#include "nest.h"
#include <errno.h>
#include <math.h>

KERNEL int kernel(int n) {
  FOR(i, 0, n) FOR(j, 0, i + 1) {
    double sum = c[i][j];
    FOR(k, 0, j) sum -= c[i][k] * c[j][k];
    if (i == j && sum <= 0)
      return i;
    c[i][j] = i == j ? sqrt(sum) : sum / c[j][j];
  }
  return -1;
}

int main(void) {
  int failing[] = {0, 1, 100, 191, 192, 250, N - 1, N};
  FOR(at, 0, 8) {
    FOR(i, 0, N) FOR(j, 0, N) c[i][j] = i == j ? (i == failing[at] ? -1 : 4) : i > failing[at] ? 1e300 : 0;
    errno = 0, feclearexcept(FE_ALL_EXCEPT);
    int step = kernel(size);
    printf("%d %d %d ", step, errno, fetestexcept(FE_ALL_EXCEPT));
    print_result();
  }
}
