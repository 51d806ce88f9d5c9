// Restoring a value does nothing only if the store before it went elsewhere.
#include <stdio.h>
__attribute__((noinline)) void kernel(int n, double *keep, double *B, double (*restrict M)[64]) {
  for (int i = 0; i < n; i++) {
    double saved = *keep, s = 0;
    for (int j = 0; j < n; j++)
      s += M[i][j];
    B[i] = s;
    *keep = saved;
  }
}
double B[64], M[64][64];
int main(int c, char **v) {
  B[2] = 5;
  kernel(39 + c, B + 2, B, M);
  printf("%g\n", B[2]);
}
