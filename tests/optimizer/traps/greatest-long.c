// Comparing with the greatest long must not overflow.
#include <limits.h>
#include <stdio.h>
__attribute__((noinline)) void kernel(long n, double (*A)[64]) {
  const long limit = LONG_MAX;
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      if (j - 2 < limit)
        A[i][j] += 1;
      else
        A[i][j] -= 1;
}
double A[64][64];
int main(int c, char **v) {
  kernel(39 + c, A);
  printf("%g\n", A[2][2]);
}
