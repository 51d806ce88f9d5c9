// The multipliers are stored on a panel's copy, so their exchanges cannot wait for the matrix itself.
#include <stdio.h>
__attribute__((noinline)) void kernel(int n, double U[n][n], double L[n][n]) {
  for (int k = 0; k < n; k++) {
    int p = k;
    for (int i = k + 1; i < n; i++)
      if (__builtin_fabs(U[i][k]) > __builtin_fabs(U[p][k]))
        p = i;
    for (int j = k; j < n; j++) {
      double t = U[k][j];
      U[k][j] = U[p][j], U[p][j] = t;
    }
    for (int j = 0; j < k; j++) {
      double t = L[k][j];
      L[k][j] = L[p][j], L[p][j] = t;
    }
    for (int i = k + 1; i < n; i++) {
      L[i][k] = U[i][k] / U[k][k];
      for (int j = k; j < n; j++)
        U[i][j] -= L[i][k] * U[k][j];
    }
  }
}
double U[3][3] = {{8, 1, 1}, {1, 1, 1}, {2, 8, 1}}, L[3][3];
int main(int c, char **v) {
  kernel(2 + c, U, L);
  printf("%g %g\n", L[1][0], L[2][0]);
}
