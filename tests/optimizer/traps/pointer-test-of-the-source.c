// The source's own comparison of pointers is not the vectoriser's overlap test.
#include <stdio.h>
__attribute__((noinline)) void kernel(int n, int *restrict a, int *restrict b, int *p, int *q) {
  if (p < q) {
    for (int i = 0; i < n; i++)
      a[i] += 1;
    for (int i = 0; i < n / 2; i++)
      b[i] += a[i];
  } else {
    for (int i = 0; i < n; i++)
      b[i] += 7;
  }
}
int a[100], b[100];
int main(int c, char **v) {
  kernel(99 + c, a, b, a, a + c);
  printf("%d %d\n", a[3], b[3]);
}
