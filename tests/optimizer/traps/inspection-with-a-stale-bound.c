// The nest shrinks the bound of its own walk through an index array.
#include <stdio.h>
int table[8] = {5, 5, 5, 5, 5, 5, 5, 5}, where[8], A[8][8] = {{1 << 30}};
__attribute__((noinline)) void kernel(int *n, int (*a)[8], int *values, int *index) {
  for (int i = 0; i < *n; i++)
    for (int j = 0; j < 8; j++)
      a[i][j] = values[index[i]];
}
int main(void) {
  kernel(&A[0][0], A, table, where);
  printf("%d %d\n", A[4][7], A[5][0]);
}
