// A check that only fails for huge values must still be made.
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void kernel(int n, long x, long (*A)[64]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      if (x > (1L << 40))
        exit(7);
      A[i][j] += x;
    }
}
long A[64][64];
int main(int c, char **v) {
  kernel(39 + c, (long)c << 50, A);
  printf("%ld\n", A[2][2]);
}
