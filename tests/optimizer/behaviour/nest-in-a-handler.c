// A handler may run a nest while the program is inside `malloc`, which must not be entered again.
// runs: cpu
#include "nest.h"

static volatile int is_allocating;
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);
void *malloc(size_t bytes) { return is_allocating ? abort(), NULL : __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) { return is_allocating ? abort(), NULL : __libc_calloc(count, bytes); }
static void compute(int number) { kernel(size); }

int main(void) {
  fill(1, 2);
  signal(SIGUSR1, compute);
  is_allocating = 1, raise(SIGUSR1), is_allocating = 0;
  print_result();
}
