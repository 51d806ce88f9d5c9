// Thread-local variables leave a worker almost none of its stack.
// runs: threads
#include "nest.h"

_Thread_local char ballast[(1 << 20) - 6000];

int main(void) {
  fill(1, 2), kernel(size), print_result();
  return ballast[size];
}
