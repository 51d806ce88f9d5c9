// A trap finds memory as the original leaves it.
// runs: original
#include "nest.h"

static sigjmp_buf back;
static void jump(int number) { siglongjmp(back, number); }

int main(void) {
  fill(1, 1);
  a[200][7] = 1e308;
  signal(SIGFPE, jump);
  feenableexcept(FE_OVERFLOW);
  if (!sigsetjmp(back, 1))
    kernel(size);
  print_result();
}
