// Two loads are equal only if the store between them goes elsewhere.
#include <stdio.h>
__attribute__((noinline)) void kernel(int n, int *p, int (*A)[64], int (*restrict hit)[64]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      int before = *p;
      A[i][j] += 1;
      if (*p != before)
        hit[i][j] = 1;
    }
}
int A[64][64], H[64][64];
int main(int c, char **v) {
  kernel(39 + c, &A[2][2], A, H);
  printf("%d\n", H[2][2]);
}
