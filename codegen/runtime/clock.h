// The time of day, which unlike the monotonic clock has the same number on every system.
#ifndef POLYOPT_CLOCK_H
#define POLYOPT_CLOCK_H

#include "gpu.h"
#include "libc.h"

enum { NANOSECONDS_PER_SECOND = 1000000000 };

static inline i64 nanoseconds_now(void) {
  struct moment now = {0, 0};
  timespec_get(&now, TIME_UTC);
  return now.seconds * NANOSECONDS_PER_SECOND + now.nanoseconds;
}

#endif
