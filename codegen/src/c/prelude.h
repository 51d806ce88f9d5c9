// Written by polyopt, for gcc and clang. With -fopenmp it uses threads. -ffast-math would change its bits.
#include <errno.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>

// A multiplication and an addition are fused only where the code says so.
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("fp-contract=off")
#endif

#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_max_threads() 1
#define omp_get_thread_num() 0
#endif

// The element that lies so many bytes into a buffer.
#define PO_AT(type, buffer, offset) (((struct __attribute__((packed, may_alias)) { type value; } *)((buffer) + (offset)))->value)
#define PO_BITS(to, from, value) ((union { from given; to taken; }){value}.taken)
#define PO_VECTOR(type, lanes) type __attribute__((vector_size((lanes) * sizeof(type))))
#define PO_EACH(lanes) _Pragma("GCC unroll 64") for (int64_t po_lane = 0; po_lane < (lanes); po_lane++)
#define PO_HELPER static inline __attribute__((unused))

PO_HELPER int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
PO_HELPER int64_t max(int64_t a, int64_t b) { return a > b ? a : b; }
PO_HELPER int64_t floord(int64_t a, int64_t b) { return a < 0 ? ~(~a / b) : a / b; }

// The guard computes with these, so that nothing overflows.
typedef __int128 po_wide;
PO_HELPER po_wide po_min(po_wide a, po_wide b) { return a < b ? a : b; }
PO_HELPER po_wide po_max(po_wide a, po_wide b) { return a > b ? a : b; }
PO_HELPER po_wide po_floord(po_wide a, po_wide b) { return a < 0 ? ~(~a / b) : a / b; }

PO_HELPER int64_t po_signed(uint64_t value, int bits) { return (int64_t)(value << (64 - bits)) >> (64 - bits); }
PO_HELPER po_wide po_clamp(po_wide value, po_wide least, po_wide most) { return po_min(po_max(value, least), most); }

PO_HELPER po_wide po_saturate(double value, po_wide least, po_wide most) {
  return value != value ? 0 : value <= (double)least ? least : value >= (double)most ? most : (po_wide)value;
}

PO_HELPER double po_minimum(double a, double b) {
  return __builtin_isunordered(a, b) ? a + b : a < b || (a == b && __builtin_signbit(a)) ? a : b;
}

PO_HELPER uint64_t po_reverse(uint64_t value, int bits) {
  uint64_t reversed = 0;
  for (int bit = 0; bit < bits; bit++)
    reversed = reversed << 1 | (value >> bit & 1);
  return reversed;
}

// The compiler's own runtime has these.
_Complex float __mulsc3(float, float, float, float), __divsc3(float, float, float, float);
_Complex double __muldc3(double, double, double, double), __divdc3(double, double, double, double);

PO_HELPER char *po_allocate(po_wide bytes) { return bytes < INT64_MAX ? aligned_alloc(64, (size_t)bytes + 64) : 0; }

PO_HELPER void po_await(const char *counter, int64_t value) {
  for (int64_t spins = 0; __atomic_load_n((const int64_t *)counter, __ATOMIC_ACQUIRE) < value; spins++)
    if (spins >= 20000)
      sched_yield();
}

// Of the math functions that fail, the one that the source calls last decides errno.
struct po_failure {
  int code;
  int64_t time[19];
};

PO_HELPER void po_fail(struct po_failure *last, int code, int length, const int64_t *time) {
#pragma omp critical(po_failure)
  {
    int tied = 0;
    while (tied + 1 < length && time[tied] == last->time[tied])
      tied++;
    if (last->code == 0 || time[tied] > last->time[tied]) {
      last->code = code;
      __builtin_memcpy(last->time, time, length * sizeof *time);
    }
  }
}
