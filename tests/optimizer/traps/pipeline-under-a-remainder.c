// The pipeline's counters must suffice for every iteration that its loop takes, even the empty ones.
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void kernel(unsigned long steps, long m, double (*A)[m], double *x, double *y) {
  for (long t = 0; t < (long)(steps & 127); t++) {
    for (long i = 0; i < 16384 * t; i++) {
      double sum = 0;
      for (long j = 0; j < m; j++)
        sum += A[i][j] * x[j];
      for (long j = 0; j < m; j++)
        y[j] += A[i][j] * sum;
    }
    for (long j = 0; j < m; j++)
      x[j] = y[j] * 1e-6;
  }
}
double A[4 * 16384][2], x[2] = {1, 2}, y[2] = {3, 4};
int main(int c, char **v) {
  for (int i = 0; i < 4 * 16384; i++)
    A[i][0] = A[i][1] = i % 7;
  kernel(3 + c, 1 + c, A, x, y);
  printf("%a\n", y[1]);
}
