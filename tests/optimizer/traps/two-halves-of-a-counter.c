// The subscript steps by one, but the counter appears only in divisions.
#include <stdio.h>
__attribute__((noinline)) void kernel(unsigned long n, double *A) {
  for (unsigned long i = 0; i < n; i++)
    A[i / 2 + (i + 1) / 2] += i;
}
double A[64 * 64];
int main(int c, char **v) {
  kernel(39 + c, A);
  printf("%g\n", A[5]);
}
