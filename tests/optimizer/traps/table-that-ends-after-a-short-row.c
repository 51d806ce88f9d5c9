// The check of row 5 ends the loops, and the table ends with its page soon after.
#include <setjmp.h>
#include <stdio.h>
#include <sys/mman.h>

typedef struct { long length; double *data; } Row;
static jmp_buf failure;

__attribute__((noinline)) void kernel(int n, int m, Row *rows, Row *others) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      if (j >= others[i].length || j >= rows[i].length) longjmp(failure, 1);
      rows[i].data[j] += others[i].data[j] + 1;
    }
}

int main(void) {
  static double data[2][10][300];
  Row *tables[2];
  for (int which = 0; which < 2; which++) {
    char *pages = mmap(0, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
    tables[which] = (Row *)(pages + (1 << 16)) - 10;
    for (int i = 0; i < 10; i++) tables[which][i] = (Row){which == 0 && i == 5 ? 7 : 300, data[which][i]};
  }
  volatile int n = 1000, m = 300;
  if (!setjmp(failure)) kernel(n, m, tables[0], tables[1]);
  printf("%g %g %g\n", data[0][4][299], data[0][5][6], data[0][5][7]);
}
