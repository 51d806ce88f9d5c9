// No thread stays, and the mask, the affinity and errno are as they were, also in a child.
// runs: threads
#include "nest.h"

#include <errno.h>
#include <sys/wait.h>

int main(void) {
  sigset_t mask;
  cpu_set_t cores;
  sigemptyset(&mask), sigaddset(&mask, SIGUSR1), sigprocmask(SIG_BLOCK, &mask, NULL), kill(getpid(), SIGUSR1);
  fill(1, 2);
  errno = EPIPE;
  kernel(size);
  int error = errno, code = -1;
  sched_getaffinity(0, sizeof cores, &cores);
  printf("%d %ld %ld %d\n", error, threads_left(), status("SigBlk:"), CPU_COUNT(&cores));
  if (fflush(stdout), fork() == 0)
    kernel(size), print_result(), exit(0);
  wait(&code);
  return code != 0;
}
