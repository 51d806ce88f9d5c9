// In row 0 an operand is the element being updated, so it cannot be packed ahead.
#include <stdio.h>
__attribute__((noinline)) void kernel(int n, double (*restrict C)[64], double (*restrict B)[64]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++)
        C[i][j] += C[0][i] * B[k][j];
}
double C[64][64], B[64][64];
int main(int c, char **v) {
  for (int i = 0; i < 64; i++)
    for (int j = 0; j < 64; j++)
      C[i][j] = B[i][j] = 1;
  kernel(39 + c, C, B);
  printf("%g\n", C[0][0]);
}
