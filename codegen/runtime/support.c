// What optimised regions call on the CPU: buffers, tracing, errno from worker threads, and the records of --verify.
#include "gpu.h"

enum { MAX_TIME = 19, STDERR = 2, TIME_UTC = 1, LINE_BYTES = 512 };

// Linux's number for the advice. macOS knows no such number, and refuses it.
enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, ADVISE_HUGE_PAGES = 14 };

struct moment {
  i64 seconds, nanoseconds;
};

i64 write(int file, const void *bytes, unsigned long count);
void *malloc(unsigned long bytes);
int madvise(void *start, unsigned long bytes, int advice);
char *getenv(const char *name);
void *fopen(const char *path, const char *mode);
int fputs(const char *text, void *file);
int fclose(void *file);
int timespec_get(struct moment *moment, int base);
int *polyopt_v1_errno(void);

void polyopt_v1_trace(const char *line, i64 bytes) {
  int saved = *polyopt_v1_errno();
  write(STDERR, line, bytes);
  *polyopt_v1_errno() = saved;
}

// Returns a block whose first `*start` bytes are padding, or null. A large one asks for huge pages: touching small
// pages for the first time can take a tenth of a matrix product's time.
char *polyopt_v1_allocate(i64 bytes, i64 *start) {
  i64 alignment = bytes >= HUGE_PAGE / 2 ? HUGE_PAGE : CACHE_LINE;
  unsigned long rounded = ((unsigned long)bytes + alignment - 1) & -alignment;
  char *block = malloc(rounded + alignment);
  *start = -(i64)block & (alignment - 1);
  if (block && alignment == HUGE_PAGE)
    madvise(block + *start, rounded, ADVISE_HUGE_PAGES);
  return block;
}

// The error that the original order of a region's calls would have met last. It starts as zeros.
struct last_error {
  int code;
  int lock;
  i64 time[MAX_TIME];
};

void polyopt_v1_math_error(struct last_error *last, int code, const i64 *time, i64 length) {
  while (__atomic_exchange_n(&last->lock, 1, __ATOMIC_ACQUIRE)) {
  }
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

i64 polyopt_v1_nanoseconds(void) {
  struct moment now = {0, 0};
  timespec_get(&now, TIME_UTC);
  return now.seconds * 1000000000 + now.nanoseconds;
}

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
