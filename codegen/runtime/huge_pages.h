// Large buffers ask for huge pages: touching small pages for the first time can take a tenth of a matrix
// product's time, and longer than a download from a GPU.
#ifndef POLYOPT_HUGE_PAGES_H
#define POLYOPT_HUGE_PAGES_H

#include "gpu.h"
#include "libc.h"

// Linux's number for the advice. macOS knows no such number, and refuses it.
enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, ADVISE_HUGE_PAGES = 14 };

// Returns a block whose first `*start` bytes are padding, or null.
static inline char *allocate_aligned(i64 bytes, i64 *start) {
  i64 alignment = bytes >= HUGE_PAGE / 2 ? HUGE_PAGE : CACHE_LINE;
  usize rounded = ((usize)bytes + alignment - 1) & -alignment;
  char *block = malloc(rounded + alignment);
  *start = -(i64)block & (alignment - 1);
  if (block && alignment == HUGE_PAGE)
    madvise(block + *start, rounded, ADVISE_HUGE_PAGES);
  return block;
}

#endif
