// LU decomposition without pivoting, in place.
//
// lu.ll is made in this folder with:
//   clang-22 -O1 -S -emit-llvm -fno-ident lu.c
#include <stdio.h>

enum { N = 1000 };

static double matrix[N][N];

__attribute__((noinline)) void kernel_lu(int n, double a[N][N]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++)
        a[i][j] -= a[i][k] * a[k][j];
      a[i][j] /= a[j][j];
    }
    for (int j = i; j < n; j++)
      for (int k = 0; k < i; k++)
        a[i][j] -= a[i][k] * a[k][j];
  }
}

int main(void) {
  // Each diagonal element outweighs the rest of its row, so no pivot comes near zero.
  unsigned state = 1;
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++) {
      state = state * 1664525U + 1013904223U;
      matrix[i][j] = state / 4294967296.0 - 0.5;
    }
    matrix[i][i] += N;
  }

  kernel_lu(N, matrix);

  double checksum = 0;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      checksum += matrix[i][j];
  printf("checksum %.17g\n", checksum);
  return 0;
}
