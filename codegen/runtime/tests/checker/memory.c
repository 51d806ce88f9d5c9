// Checks each load and store of a kernel for its bounds and for races, and returns its place on the host.
#include "checker.h"

#include <inttypes.h>
#include <string.h>

// What CUDA gives a block in static variables.
enum { MAX_SHARED_BYTES = 48 << 10 };

struct access {
  int64_t offset, bytes, alignment;
  int is_store, line;
};

struct visit {
  uint64_t phase; // 0 for none
  struct worker worker;
  int line;
};

// One for each `checker_smallest_access` bytes.
struct shadow {
  struct visit store, load;
};

static char shared_bytes[MAX_SHARED_BYTES];
static struct fake_array shared = {shared_bytes, MAX_SHARED_BYTES, NULL};

void checker_poison(char *memory, int64_t bytes) { memset(memory, POISON, (size_t)bytes); }

void reset_shared_memory(int64_t bytes) {
  CHECK(bytes <= MAX_SHARED_BYTES);
  checker_poison(shared.data, bytes);
}

static const char *kind(int is_store) { return is_store ? "store" : "load"; }

static inline void check_bounds(const struct access *access, const char *what, int64_t start, int64_t bytes) {
  if (access->offset < start || access->offset > start + bytes - access->bytes)
    report(access->line, "out of bounds: a %s of %" PRId64 " bytes at %" PRId64 " in %s of %" PRId64 " bytes",
           kind(access->is_store), access->bytes, access->offset - start, what, bytes);
  if (access->offset & (access->alignment - 1))
    report(access->line, "misaligned: a %s of %" PRId64 " bytes at %" PRId64 " in %s", kind(access->is_store),
           access->bytes, access->offset, what);
}

// Visits before `first_phase` were in an earlier launch, or in another block's shared memory.
static inline int is_concurrent(const struct visit *visit, uint64_t first_phase) {
  if (visit->phase == progress.phase)
    return visit->worker.thread != progress.worker.thread;
  return visit->phase >= first_phase && visit->phase < progress.first_phase_of_block;
}

static _Noreturn void report_race(const struct access *access, const char *what, const struct visit *other,
                                  int other_is_store) {
  const unsigned *block = other->worker.block;
  report(access->line, "race: a %s at %" PRId64 " in %s, and the %s at line %d by thread %u of block (%u, %u, %u)",
         kind(access->is_store), access->offset, what, kind(other_is_store), other->line, other->worker.thread,
         block[0], block[1], block[2]);
}

static inline void check_races(const struct access *access, const char *what, struct fake_array *array,
                               uint64_t first_phase) {
  int shift = __builtin_ctzll((uint64_t)checker_smallest_access);
  if (!array->shadow)
    array->shadow = allocate(((array->bytes >> shift) + 1) * sizeof(struct shadow));
  const struct visit now = {progress.phase, progress.worker, access->line};
  for (int64_t cell = access->offset >> shift; cell <= (access->offset + access->bytes - 1) >> shift; cell++) {
    struct shadow *shadow = &array->shadow[cell];
    if (is_concurrent(&shadow->store, first_phase))
      report_race(access, what, &shadow->store, 1);
    // One load is enough to keep: if it is concurrent with this one, it is so with every later store that this one is.
    if (!is_concurrent(&shadow->load, first_phase))
      *(access->is_store ? &shadow->store : &shadow->load) = now;
    else if (access->is_store)
      report_race(access, what, &shadow->load, 0);
  }
}

char *checker_global(struct fake_array *array, int64_t offset, int64_t bytes, int64_t alignment, int is_store,
                     int line) {
  const struct access access = {offset, bytes, alignment, is_store, line};
  check_bounds(&access, "a device array", 0, (int64_t)array->bytes);
  check_races(&access, "a device array", array, progress.first_phase_of_launch);
  return array->data + offset;
}

char *checker_shared(int64_t start, int64_t size, int64_t offset, int64_t bytes, int64_t alignment, int is_store,
                     int line) {
  const struct access access = {offset, bytes, alignment, is_store, line};
  check_bounds(&access, "a shared array", start, size);
  check_bounds(&access, "shared memory", 0, ((const struct kernel *)progress.launch->kernel)->shared_bytes);
  check_races(&access, "shared memory", &shared, progress.first_phase_of_block);
  return shared.data + offset;
}

char *checker_stack(char *buffer, int64_t size, int64_t offset, int64_t bytes, int64_t alignment, int is_store,
                    int line) {
  const struct access access = {offset, bytes, alignment, is_store, line};
  check_bounds(&access, "a stack buffer", 0, size);
  return buffer + offset;
}

// Any number of threads may set it.
char *checker_error_flag(struct fake_array *flag) {
  CHECK(flag->bytes >= sizeof(int32_t));
  return flag->data;
}
