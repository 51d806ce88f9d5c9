// A closure reads the row of its step both as it stores it and twice as wide.
#include <stdio.h>
unsigned D[40][40];
typedef unsigned long __attribute__((may_alias, aligned(1))) Pair;
__attribute__((noinline)) void kernel(int n) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        D[i][j] += D[k][j] * 5 + (unsigned)(*(Pair *)&D[k][j] >> 32);
}
int main(int c, char **v) {
  for (int i = 0; i < 1600; i++)
    D[i / 40][i % 40] = i * i;
  kernel(37 + c);
  printf("%u %u\n", D[2][2], D[30][17]);
}
