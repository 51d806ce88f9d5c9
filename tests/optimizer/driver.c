// Calls `kernel` at several sizes, and prints a hash of all bits after each call.
#include <errno.h>
#include <stdio.h>
#include <string.h>

#ifndef SIZES
#define SIZES 0, 1, 31, 32, 33, 301
#endif

enum { N = 307 };
typedef double Matrix[N][N];
void kernel(int n, Matrix a, Matrix b, Matrix c);

static Matrix matrices[4];

static void run(int n, double *a, double *b, double *c) {
  unsigned state = n + 1;
  for (int m = 0; m < 4; m++)
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++) {
        state = state * 1664525 + 1013904223;
        matrices[m][i][j] = (state >> 8) / 8388608.0 - 1 + (i == j ? N : 0);
      }
  errno = 0;
  kernel(n, (double (*)[N])a, (double (*)[N])b, (double (*)[N])c);
  unsigned long hash = errno;
  for (int at = 0; at < 4 * N * N; at++) {
    unsigned long bits;
    double value = matrices[at / N / N][at / N % N][at % N];
    memcpy(&bits, &value, sizeof bits);
    hash = (hash ^ (value == value ? bits : 1)) * 0x2545f4914f6cdd1d;
    hash ^= hash >> 29;
  }
  printf("%d %016lx\n", n, hash);
}

int main(int count, char **arguments) {
  static const int sizes[] = {SIZES};
  double *a = &matrices[0][0][0], *b = &matrices[1][0][0], *c = &matrices[2][0][0];
  for (size_t n = 0; n < sizeof sizes / sizeof *sizes; n++)
    run(sizes[n], a, b, count > 1 && strcmp(arguments[1], "overlap") == 0 ? b + N + 3 : c);
}
