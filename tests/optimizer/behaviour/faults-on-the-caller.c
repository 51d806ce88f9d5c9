// A handler that maps pages on demand runs on the thread that the program has.
// runs: cpu
#include "nest.h"

#include <sys/mman.h>

static pthread_t caller;
static volatile int strangers;

static void unprotect(int number, siginfo_t *fault, void *context) {
  strangers += !pthread_equal(pthread_self(), caller);
  mprotect((void *)((size_t)fault->si_addr & -4096), 4096, PROT_READ | PROT_WRITE);
}

int main(void) {
  fill(1, 2);
  caller = pthread_self();
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO}, NULL);
  mprotect((void *)((size_t)c[2] & -4096), sizeof c - 4 * 4096, PROT_READ);
  kernel(size);
  printf("%d ", strangers);
  print_result();
}
