// Comparing with the least long must not overflow.
#include <limits.h>
#include <stdio.h>
__attribute__((noinline)) void kernel(int n, long x, double (*A)[64]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (x > LONG_MIN)
        A[i][j] += 1;
}
double A[64][64];
int main(int c, char **v) {
  kernel(39 + c, 4 + c, A);
  printf("%g\n", A[2][2]);
}
