// An earlier loop is not the vector loop of the one that follows it.
#include <stdio.h>
__attribute__((noinline)) long kernel(long n, long m, int *restrict a, long *restrict b) {
  long s = 1;
  for (long i = 0; i < m; i++)
    s += a[i];
#pragma clang loop vectorize_width(1) interleave_count(2)
  for (long i = 0; i < n; i++)
    s *= b[i];
  for (long i = 0; i < n; i++)
    a[i] = i;
  return s;
}
int a[1000];
long b[1000];
int main(int c, char **v) {
  for (int i = 0; i < 1000; i++)
    a[i] = b[i] = 1;
  printf("%ld\n", kernel(999 + c, 500 * c, a, b));
}
