// A store changes the index through which a later size is read. Before it, the index leads nowhere.
#include <stdio.h>
long A[64][64];
__attribute__((noinline)) void kernel(int n, long *choice, long *chosen, long *sizes) {
  for (int i = 0; i < n; i++) {
    choice[i] = 1;
    for (int j = 0; j < sizes[*chosen]; j++)
      A[j][i] += j;
  }
}
int main(int c, char **v) {
  long sizes[] = {3, 50}, choice[64] = {1L << 44};
  kernel(39 + c, choice, choice, sizes);
  printf("%ld\n", A[45][2]);
}
