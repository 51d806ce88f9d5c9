// The squared distance between each two of N points, in DIMENSIONS dimensions.
#include <stdio.h>

enum { N = 1000, DIMENSIONS = 400 };
static double points[N][DIMENSIONS], result[N][N];

__attribute__((noinline)) void distances(int n, double x[][DIMENSIONS], double d[][N]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < DIMENSIONS; k++)
        sum += (x[i][k] - x[j][k]) * (x[i][k] - x[j][k]);
      d[i][j] = sum;
    }
}

int main(void) {
  for (int p = 0; p < N * DIMENSIONS; p++)
    points[p % N][p / N] = 1.0 / (p + 1);
  distances(N, points, result);
  printf("%.17g\n", result[3][N - 1]);
}
