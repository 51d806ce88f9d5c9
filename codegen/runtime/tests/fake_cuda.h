// How a test steers and inspects the stand-in for libcuda.
#ifndef POLYOPT_FAKE_CUDA_H
#define POLYOPT_FAKE_CUDA_H

#include <stdint.h>

enum { FAKE_MAX_GRID = 7, FAKE_MAX_BLOCK_Z = 64, FAKE_MAX_KERNEL_THREADS = 256 };

// The one kernel that the stand-in has, `scale_add(y, x, n, factor)`, sets y[i] += factor * x[i] for i < n.
#define FAKE_KERNEL_NAME "scale_add"
#define FAKE_PTX ".visible .entry scale_add"

struct fake_cuda {
  int device_count;
  int old_device_count; // the first so many devices are sm_60
  int failing_call;     // counted from 1; 0 for none
  int is_slow;          // starting takes 0.4 s, each copy 0.02 s and each kernel 0.1 s

  int calls;
  const char *failed_function;
  int live_buffers, live_streams, live_modules;
  int initializations, module_loads, launches;
  int last_device;
  unsigned last_grid[3];
};

extern struct fake_cuda fake_cuda;

// Makes current a context of the program's own, and tells whether it still is, with nothing pushed on it.
void fake_cuda_enter_own_context(void);
int fake_cuda_is_in_own_context(void);

#endif
