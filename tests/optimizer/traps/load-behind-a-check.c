// A fixed value must not be read before the check that protects it.
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void kernel(int k, int len, int *p, double (*A)[64]) {
  for (int i = 0; i < 32; i++)
    for (int j = 0; j < 32; j++) {
      if (k + j >= len)
        exit(7);
      A[i][j + p[k]] += 1;
    }
}
double A[64][64];
int p[64];
int main(int c, char **v) {
  kernel(c << 30, 64, p, A);
  printf("%g\n", A[2][2]);
}
