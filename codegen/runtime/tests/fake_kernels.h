// What fake_driver.c asks of the host code that stands in for kernels: scale_add.c, or the checker.
#ifndef POLYOPT_FAKE_KERNELS_H
#define POLYOPT_FAKE_KERNELS_H

#include <stddef.h>
#include <stdint.h>

// Fresh memory holds this byte. As a number it is a NaN or -1, which no sum hides.
enum { POISON = 0xFF };

struct fake_array {
  char *data;
  size_t bytes;
  struct shadow *shadow; // null at first; freed with the array
};

union fake_argument {
  uint64_t address; // of an array, while the launch is queued
  struct fake_array *array;
  int64_t number;
};

struct fake_kernel {
  int64_t argument_count, array_count; // the arrays come first
  int64_t max_threads;
};

struct fake_launch {
  const struct fake_kernel *kernel;
  unsigned grid[3], block[3];
  union fake_argument arguments[];
};

int fake_knows_image(const char *image);
// Returns null if the image has no such kernel.
const struct fake_kernel *fake_find_kernel(const char *image, const char *name);
// One launch runs at a time.
void fake_run_kernel(const struct fake_launch *launch);

#endif
