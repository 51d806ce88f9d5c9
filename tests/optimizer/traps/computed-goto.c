// A label's address must keep pointing at the start of its block.
#include <stdio.h>
double A[64][64];
__attribute__((noinline)) void kernel(int op) {
  static void *t[] = {&&one, &&two};
  goto *t[op];
one:
  puts("one");
  for (int i = 0; i < 64; i++)
    for (int j = 0; j < 64; j++)
      A[j][i] += 1;
  return;
two:
  puts("two");
}
int main(int c, char **v) {
  kernel(c - 1);
  printf("%g\n", A[2][2]);
}
