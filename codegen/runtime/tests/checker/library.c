// The checker as a program sees it: its kernels, its settings and its reports.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "../fake_driver.h"
#include "checker.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <string.h>

enum { EXIT_FAULT = 86 };

int fake_knows_image(const char *image) { return strstr(image, "\n.target sm_") != NULL; }

const struct fake_kernel *fake_find_kernel(const char *image, const char *name) {
  char entry[256];
  snprintf(entry, sizeof entry, ".entry %s(", name);
  // In a library that `dlopen` loaded, the search covers that library.
  return strstr(image, entry) ? dlsym(RTLD_DEFAULT, name) : NULL;
}

void report(int line, const char *format, ...) {
  Dl_info kernel;
  CHECK(dladdr(progress.launch->kernel, &kernel));
  const unsigned *block = progress.worker.block;
  fprintf(stderr, "checker: %s, line %d, thread %u of block (%u, %u, %u): ", kernel.dli_sname, line,
          progress.worker.thread, block[0], block[1], block[2]);
  va_list details;
  va_start(details, format);
  vfprintf(stderr, format, details);
  va_end(details);
  fputc('\n', stderr);
  _Exit(EXIT_FAULT);
}

__attribute__((constructor)) static void start(void) {
  fake_driver.failing_call = (int)setting("CHECKER_FAILING_CALL");
}

__attribute__((destructor)) static void finish(void) {
  CHECK(fake_driver.live_streams == 0 && fake_driver.entered_contexts == 0);
  if (fake_driver.failed_function)
    fprintf(stderr, "checker: failed %s; modules loaded: %d\n", fake_driver.failed_function, fake_driver.live_modules);
}
