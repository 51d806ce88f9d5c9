// Runs a launch: blocks and threads in a shuffled order, threads as coroutines that switch at barriers.
#include "checker.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { MAX_THREADS = 1024, STACK_BYTES = 4 << 20, GUARD_BYTES = 64 << 10, KERNEL_END = 0 };

// Switching is by `_longjmp`, since `swapcontext` makes a system call each time.
static struct coroutine {
  jmp_buf resume;
  int exists;
  int stopped_at; // the line of a barrier, or KERNEL_END
} coroutines[MAX_THREADS];
static jmp_buf scheduler;

struct progress progress;

static const struct kernel *running_kernel(void) { return (const struct kernel *)progress.launch->kernel; }

unsigned checker_thread(void) { return progress.worker.thread; }

unsigned checker_block(int axis) { return progress.worker.block[axis]; }

void checker_barrier(int line) {
  struct coroutine *self = &coroutines[progress.worker.thread];
  self->stopped_at = line;
  if (!_setjmp(self->resume))
    _longjmp(scheduler, 1);
}

static void serve_blocks(void) {
  for (;;) {
    running_kernel()->code(progress.launch->arguments);
    checker_barrier(KERNEL_END);
  }
}

static void start_coroutine(void) {
  char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ucontext_t context;
  CHECK(stack != MAP_FAILED && mprotect(stack, GUARD_BYTES, PROT_NONE) == 0 && getcontext(&context) == 0);
  context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
  context.uc_link = NULL;
  makecontext(&context, serve_blocks, 0);
  setcontext(&context);
}

// Returns where the thread stopped.
static int run_to_barrier(unsigned thread) {
  progress.worker.thread = thread;
  if (!_setjmp(scheduler)) {
    if (coroutines[thread].exists)
      _longjmp(coroutines[thread].resume, 1);
    coroutines[thread].exists = 1;
    start_coroutine();
  }
  return coroutines[thread].stopped_at;
}

static uint64_t next_random(void) {
  static uint64_t state;
  if (!state)
    state = 2 * (uint64_t)setting("CHECKER_SEED") + 1;
  state *= 0xD1342543DE82EF95;
  return state >> 32;
}

// Fills `order` with the numbers below `count`.
static void shuffle(uint64_t *order, uint64_t count) {
  for (uint64_t number = 0; number < count; number++) {
    uint64_t place = next_random() % (number + 1);
    order[number] = order[place]; // NOLINT(clang-analyzer-security.ArrayBound): it misses the remainder's range
    order[place] = number;
  }
}

// Returns where all threads stopped.
static int run_phase(unsigned threads) {
  static uint64_t order[MAX_THREADS];
  shuffle(order, threads);
  progress.phase++;
  int first_stop = run_to_barrier((unsigned)order[0]);
  for (unsigned turn = 1; turn < threads; turn++) {
    int stop = run_to_barrier((unsigned)order[turn]);
    if (stop == first_stop)
      continue;
    if (stop == KERNEL_END)
      report(first_stop, "divergent barrier: the thread ends while thread %u waits here", (unsigned)order[0]);
    report(stop, "divergent barrier: thread %u does not come here", (unsigned)order[0]);
  }
  return first_stop;
}

void fake_run_kernel(const struct fake_launch *launch) {
  const unsigned *grid = launch->grid, threads = launch->block[0];
  // The kernels' `.reqntid` allows only one shape.
  CHECK(threads == launch->kernel->max_threads && threads <= MAX_THREADS);
  uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2], *order = allocate(blocks * sizeof *order);
  shuffle(order, blocks);
  progress.launch = launch;
  progress.first_phase_of_launch = progress.phase + 1;
  for (uint64_t turn = 0; turn < blocks; turn++) {
    uint64_t row = order[turn] / grid[0];
    progress.worker = (struct worker){{order[turn] % grid[0], row % grid[1], row / grid[1]}, 0};
    progress.first_phase_of_block = progress.phase + 1;
    reset_shared_memory(running_kernel()->shared_bytes);
    while (run_phase(threads) != KERNEL_END) {
    }
  }
  free(order);
}
