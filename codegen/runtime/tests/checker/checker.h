// The checker runs a host build of the kernels' IR behind the stand-in for libcuda; scripts/build-checker makes it.
//
// Blocks run one after another. A block runs in phases, in each of which every thread in turn runs to its next
// barrier. Races follow from who touched what in which phase, so they are found whatever the order.
#ifndef POLYOPT_CHECKER_H
#define POLYOPT_CHECKER_H

#include "../check.h"
#include "../fake_kernels.h"

// host.awk defines one under each kernel's name.
struct kernel {
  struct fake_kernel signature;
  int64_t shared_bytes;
  void (*code)(const union fake_argument *arguments);
};

// In bytes, among the accesses to global and shared memory.
extern const int64_t checker_smallest_access;

struct worker {
  unsigned block[3], thread;
};

// What is running. Phases are numbered from 1, through all launches.
extern struct progress {
  const struct fake_launch *launch;
  struct worker worker;
  uint64_t phase, first_phase_of_block, first_phase_of_launch;
} progress;

// Makes shared memory fresh for the next block.
void reset_shared_memory(int64_t bytes);

// Says what the running thread did wrong at a line of the kernels' IR, and ends the process.
__attribute__((format(printf, 2, 3))) _Noreturn void report(int line, const char *format, ...);

// The number in an environment variable, or 0.
static inline long setting(const char *name) {
  const char *text = getenv(name);
  return text ? strtol(text, NULL, 10) : 0;
}

#endif
