// Time-outs by `siglongjmp` leave neither threads nor buffers behind.
// runs: threads
#include "nest.h"

static sigjmp_buf back;
static void jump(int number) { siglongjmp(back, number); }

int main(void) {
  static long before, rounds;
  fill(1, 2), kernel(size);
  before = status("VmSize:");
  signal(SIGALRM, jump);
  sigsetjmp(back, 1);
  if (rounds++ < 60)
    for (ualarm(3000, 0);;)
      kernel(size);
  printf("%ld %d\n", threads_left(), status("VmSize:") - before < 4096);
}
