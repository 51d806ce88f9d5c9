// The one kernel with which the launcher is tested on its own.
#include "check.h"
#include "fake_driver.h"
#include "fake_kernels.h"

#include <string.h>

static const struct fake_kernel scale_add = {.argument_count = 4, .array_count = 2, .max_threads = 256};

int fake_knows_image(const char *image) { return strcmp(image, fake_image) == 0; }

const struct fake_kernel *fake_find_kernel(const char *image, const char *name) {
  (void)image;
  return strcmp(name, FAKE_KERNEL_NAME) == 0 ? &scale_add : NULL;
}

void fake_run_kernel(const struct fake_launch *launch) {
  const struct fake_array *y = launch->arguments[0].array, *x = launch->arguments[1].array;
  int64_t count = launch->arguments[2].number, factor = launch->arguments[3].number;
  size_t bytes = (size_t)count * sizeof(int64_t);
  CHECK(bytes <= y->bytes && bytes <= x->bytes);
  for (int64_t i = 0; i < count; i++)
    ((int64_t *)y->data)[i] += factor * ((const int64_t *)x->data)[i];
}
