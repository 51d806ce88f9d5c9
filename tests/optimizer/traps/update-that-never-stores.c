// No minimum is ever lowered, so the table may be in read-only memory.
#include <stdio.h>
__attribute__((noinline)) void kernel(int n, int (*least)[40], int (*a)[40]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        if (a[i][k] + a[k][j] < least[i][j])
          least[i][j] = a[i][k] + a[k][j];
}
const int table[40][40] = {{-1}};
int a[40][40];
int main(int c, char **v) {
  int (*volatile least)[40] = (int (*)[40])table;
  kernel(39 + c, least, a);
  printf("%d\n", least[0][0]);
}
