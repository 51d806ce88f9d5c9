#ifndef POLYOPT_CHECK_H
#define POLYOPT_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

static inline _Noreturn void check_failed(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
  abort();
}

// Zeroed.
static inline void *allocate(size_t bytes) {
  void *memory = calloc(1, bytes);
  CHECK(memory);
  return memory;
}

#endif
