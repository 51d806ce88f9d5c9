// INT_MIN / -1 and x / 0 would trap, but the loop divides only by positive numbers.
#include <limits.h>
#include <stdio.h>

__attribute__((noinline)) void kernel(int first, int end, int width, double *sums, double (*a)[64]) {
  for (int cell = first; cell < end; cell++)
    for (int k = 0; k < 64; k++)
      if (width > 0) sums[k] += a[cell / width][k] * a[cell % width][k];
}

int main(void) {
  static double sums[64], a[64][64] = {{1, 2}, {3, 4}};
  volatile int widths[] = {-1, 0, 8};
  kernel(INT_MIN, INT_MIN + 500, widths[0], sums, a), kernel(0, 500, widths[1], sums, a), kernel(3, 500, widths[2], sums, a);
  printf("%g %g\n", sums[0], sums[1]);
}
