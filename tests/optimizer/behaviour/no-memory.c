// Without memory for its buffers, the original runs.
// runs: original
#include "nest.h"

#include <sys/resource.h>

int main(void) {
  fill(1, 2);
  long bytes = (status("VmSize:") + 200) << 10;
  setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes});
  kernel(size), print_result();
}
