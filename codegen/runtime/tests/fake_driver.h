// How a test steers and inspects the stand-in for libcuda or libamdhip64.
#ifndef POLYOPT_FAKE_DRIVER_H
#define POLYOPT_FAKE_DRIVER_H

#include <stdint.h>

// The kernel of scale_add.c, `scale_add(y, x, n, factor)`, sets y[i] += factor * x[i] for i < n.
#define FAKE_KERNEL_NAME "scale_add"

struct fake_driver {
  int device_count;
  int is_old;       // CUDA's first device is sm_60; HIP is version 5.7
  int failing_call; // counted from 1; 0 for none
  int is_for_display; // the first device has a watchdog, and CUDA's slow doubles
  int is_capturing;   // the program is capturing a graph
  int is_talkative;   // it writes to stderr while it starts and loads
  int is_slow;      // starting takes 0.4 s, each copy 0.02 s and each kernel 0.1 s

  int calls;
  const char *failed_function;
  int live_buffers, live_streams, live_modules;
  int entered_contexts; // CUDA's, on all threads
  int initializations, module_loads, allocations, launches;
  int last_device;
  unsigned last_grid[3];
};

extern struct fake_driver fake_driver;
extern const int fake_backend;
extern const char fake_image[];

// Makes current a context or device of the program's own, and tells whether it still is.
void fake_enter_own_context(void);
int fake_is_in_own_context(void);

// As `cudaDeviceReset` does. The program then allocates where the launcher's memory was.
void fake_reset_device(void);

// Tells whether a program that asked for the thread's last error would get one.
int fake_has_last_error(void);

#endif
