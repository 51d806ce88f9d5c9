// What optimised regions call on the CPU. This is one translation unit, compiled for each target.
#include "clock.h"
#include "cpu/extensions.h"
#include "cpu/spans.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "cpu/tasks.c"
#include "cpu/workspace.c"
#include "profile.c"
// NOLINTEND(bugprone-suspicious-include)

enum { MAX_TIME = 19, LINE_BYTES = 512 };

i32 polyopt_v2_traps(void) { return po_traps(); }
i32 polyopt_v2_has_own_mode(void) { return (po_get_mode() & PO_ROUNDING_AND_FLUSHING) != 0; }
void polyopt_v2_save_flags(void *saved) { po_save_flags(saved); }
i32 polyopt_v2_restore_flags(const void *saved) { return po_restore_flags(saved); }

#ifdef __x86_64__
// Asks only once: under a hypervisor `cpuid` takes as long as a small nest.
__attribute__((noinline)) i32 polyopt_v2_widest_extension(void) {
  static i32 answer;
  if (__atomic_load_n(&answer, __ATOMIC_RELAXED) == PO_UNKNOWN)
    __atomic_store_n(&answer, po_widest_extension(), __ATOMIC_RELAXED);
  return __atomic_load_n(&answer, __ATOMIC_RELAXED);
}

i32 polyopt_v2_lacks_avx2(void) { return polyopt_v2_widest_extension() < PO_AVX2; }
i32 polyopt_v2_has_avx512(void) { return polyopt_v2_widest_extension() == PO_AVX512; }
#endif

i64 polyopt_v2_is_readable(i64 first, i64 end) { return is_readable(first, end); }

// Sorted spans with less than a page between them are probed together.
static _Bool are_readable(const struct po_span *spans, i64 count) {
  enum { NEAR = 4 << 10 };
  i64 first = 0, end = 0;
  for (const struct po_span *span = spans; span < spans + count; span++) {
    if (span->first >= span->end || (span->flags & PO_WHOLE))
      continue;
    if (first == end || span->first - end >= NEAR) {
      if (!is_readable(first, end))
        return 0;
      first = end = span->first;
    }
    end = greater(end, span->end);
  }
  return is_readable(first, end);
}

__attribute__((noinline)) i64 polyopt_v2_are_apart(struct po_span *spans, i64 count, i64 probes) {
  spans = po_sorted(spans, count);
  return po_are_apart(spans, count) && (!probes || are_readable(spans, count));
}

void polyopt_v1_trace(const char *line, i64 bytes) {
  int saved = *polyopt_v1_errno();
  write_error(line, bytes);
  *polyopt_v1_errno() = saved;
}

// The error that the original order of a region's calls would have met last. It starts as zeros.
struct last_error {
  int code;
  int lock;
  i64 time[MAX_TIME];
};

void polyopt_v1_math_error(struct last_error *last, int code, const i64 *time, i64 length) {
  while (__atomic_exchange_n(&last->lock, 1, __ATOMIC_ACQUIRE))
    sched_yield();
  i64 tied = 0;
  while (tied + 1 < length && time[tied] == last->time[tied])
    tied++;
  if (last->code == 0 || time[tied] > last->time[tied]) {
    last->code = code;
    for (i64 level = 0; level < length; level++)
      last->time[level] = time[level];
  }
  __atomic_store_n(&last->lock, 0, __ATOMIC_RELEASE);
}

i64 polyopt_v1_nanoseconds(void) { return nanoseconds_now(); }

// Appends "VALUE LABEL" to the file that POLYOPT_RECORD names, in one write so that threads do not mix lines.
void polyopt_v1_record(const char *label, unsigned long value) {
  int saved = *polyopt_v1_errno();
  const char *path = getenv("POLYOPT_RECORD");
  void *file = path ? fopen(path, "a") : 0;
  if (file) {
    char line[LINE_BYTES];
    int end = 0;
    for (int shift = 60; shift >= 0; shift -= 4)
      line[end++] = "0123456789abcdef"[(value >> shift) & 15];
    line[end++] = ' ';
    while (*label && end < LINE_BYTES - 2)
      line[end++] = *label++;
    line[end++] = '\n';
    line[end] = 0;
    fputs(line, file);
    fclose(file);
  }
  *polyopt_v1_errno() = saved;
}
