// LU decomposition with partial pivoting, in place.
#include <math.h>
#include <stdio.h>

enum { N = 1500 };

static double matrix[N * N];
static int pivots[N];

// Returns 0, or the number of the step that found no pivot.
__attribute__((noinline)) int factorise(int n, double *a, int *pivot) {
  for (int k = 0; k < n; k++) {
    int best = k;
    for (int i = k + 1; i < n; i++)
      if (fabs(a[i * n + k]) > fabs(a[best * n + k]))
        best = i;
    if (a[best * n + k] == 0)
      return k + 1;
    pivot[k] = best;
    for (int j = 0; j < n; j++) {
      double held = a[k * n + j];
      a[k * n + j] = a[best * n + j];
      a[best * n + j] = held;
    }
    for (int i = k + 1; i < n; i++) {
      a[i * n + k] /= a[k * n + k];
      for (int j = k + 1; j < n; j++)
        a[i * n + j] -= a[i * n + k] * a[k * n + j];
    }
  }
  return 0;
}

int main(void) {
  unsigned state = 1;
  for (int at = 0; at < N * N; at++) {
    state = state * 1664525U + 1013904223U;
    matrix[at] = state / 4294967296.0 - 0.5;
  }

  if (factorise(N, matrix, pivots)) {
    puts("singular");
    return 1;
  }

  double logarithm = 0;
  for (int k = 0; k < N; k++)
    logarithm += log(fabs(matrix[k * N + k]));
  printf("log |det| = %.17g\n", logarithm);
  return 0;
}
