// Finished lanes would overflow, divide by zero and read past the end of their table.
// runs: threads
// with: --polyopt-force
#define OWN_KERNEL
#include "nest.h"
#include <sys/mman.h>

KERNEL void kernel(int n, const int *restrict table) {
  FOR(i, 0, n) FOR(j, 0, n) {
    double z = a[i][j];
    int at = j % 64;
    while (table[at] && z < 1e150)
      z = z * z + 1.0 / table[at++];
    c[i][j] = z;
  }
}

PLAIN int main(void) {
  char *pages = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
  int *table = (int *)(pages + (1 << 16)) - 65;
  FOR(at, 0, 64) table[at] = 8;
  FOR(i, 0, N) FOR(j, 0, N) a[i][j] = (i + j) % 5 / 2.0;
  kernel(size, table);
  printf("%d ", fetestexcept(FE_ALL_EXCEPT));
  print_result();
}
