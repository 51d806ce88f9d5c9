// A handler on a stack of its own leaves the region for good.
// runs: cpu
#include "nest.h"

#include <sys/mman.h>

static sigjmp_buf back;
static char stack[1 << 16];
static void leave(int number) { siglongjmp(back, 1); }

int main(void) {
  fill(1, 2);
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, NULL);
  mprotect((void *)((size_t)c[N - 20] & -4096), 4096, PROT_READ);
  if (!sigsetjmp(back, 1))
    kernel(size);
  printf("%ld\n", threads_left());
}
