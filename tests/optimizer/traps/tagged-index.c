// Shifting a tag out of an index changes its value.
#include <stdio.h>
__attribute__((noinline)) void kernel(int n, unsigned long x, double *A) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      A[((long)((x + j) << 8) >> 8) + 64 * i] += 1;
}
double A[64 * 64];
int main(int c, char **v) {
  kernel(39 + c, ((unsigned long)c << 56) + 2, A);
  printf("%g\n", A[2]);
}
