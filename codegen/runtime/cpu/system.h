// What the CPU's run-time support needs of Linux and macOS, without their headers.
//
// A C program may define its own `open`, `read` or `mmap`, so Linux is asked directly. That also keeps clear of
// cancellation points and of errno.
#ifndef POLYOPT_SYSTEM_H
#define POLYOPT_SYSTEM_H

#include "../gpu.h"
#include "../libc.h"

// NOLINTBEGIN(performance-no-int-to-ptr)
#ifdef __APPLE__
enum { SIGNAL_END = 32, SIGNAL_BUS = 10, SIGNAL_SYSTEM_CALL = 12, MASK_BLOCK = 1, MASK_SET = 3 };
enum { ON_OWN_STACK = 1, WITH_INFO = 0x40, HAS_RESTORER = 0, CANCEL_DISABLE = 0, CANCEL_DEFERRED = 2 };
enum { CLOCK_ELAPSED = 6, CLOCK_THREAD = 16, CORES_ONLINE = 58, MAP_PRIVATE_ZEROS = 0x1002 };
typedef u32 signal_bits;
struct signal_set {
  signal_bits bits;
};
#else
enum { SIGNAL_END = 65, SIGNAL_BUS = 7, SIGNAL_SYSTEM_CALL = 31, MASK_BLOCK = 0, MASK_SET = 2 };
enum { ON_OWN_STACK = 1 << 27, WITH_INFO = 4, HAS_RESTORER = 1 << 26, CANCEL_DISABLE = 1, CANCEL_DEFERRED = 0 };
enum { CLOCK_ELAPSED = 1, CLOCK_THREAD = 3, CORES_ONLINE = 84, MAP_PRIVATE_ZEROS = 0x22 };
typedef u64 signal_bits;
struct signal_set {
  signal_bits bits, unused[15];
};
#endif
enum { SIGNAL_ILLEGAL = 4, SIGNAL_TRAP = 5, SIGNAL_ARITHMETIC = 8, SIGNAL_SEGMENTATION = 11, READ_AND_WRITE = 3 };

struct signal_action {
  usize handler; // 0 is the default action, and 1 ignores the signal
  struct signal_set mask;
  i32 flags;
  void *restorer;
};

// Room for any system's `pthread_attr_t`, `pthread_mutex_t` or `pthread_cond_t`.
struct pthread_object {
  u64 words[8];
};

i64 sysconf(i32 name);
i32 clock_gettime(i32 clock, struct moment *moment);
i32 sigpending(struct signal_set *set);
i32 pthread_sigmask(i32 how, const struct signal_set *set, struct signal_set *previous);
i32 pthread_setcancelstate(i32 state, i32 *previous);
i32 pthread_setcanceltype(i32 type, i32 *previous);
i32 pthread_attr_init(struct pthread_object *attributes);
i32 pthread_attr_setstack(struct pthread_object *attributes, void *lowest, usize bytes);
i32 pthread_attr_destroy(struct pthread_object *attributes);
i32 pthread_create(usize *thread, const struct pthread_object *attributes, void *(*start)(void *), void *argument);
i32 pthread_join(usize thread, void **result);
i32 pthread_mutex_init(struct pthread_object *mutex, const void *attributes);
i32 pthread_mutex_destroy(struct pthread_object *mutex);
i32 pthread_mutex_lock(struct pthread_object *mutex);
i32 pthread_mutex_unlock(struct pthread_object *mutex);
i32 pthread_cond_init(struct pthread_object *condition, const void *attributes);
i32 pthread_cond_destroy(struct pthread_object *condition);
i32 pthread_cond_wait(struct pthread_object *condition, struct pthread_object *mutex);
i32 pthread_cond_broadcast(struct pthread_object *condition);

#ifdef __APPLE__
void *mmap(void *start, usize bytes, i32 protection, i32 flags, i32 file, i64 offset);
i32 munmap(void *start, usize bytes);

static inline char *map_memory(i64 bytes) {
  char *start = mmap(NULL, bytes, READ_AND_WRITE, MAP_PRIVATE_ZEROS, -1, 0);
  return (i64)start == -1 ? NULL : start;
}

static inline void unmap_memory(char *start, i64 bytes) { munmap(start, bytes); }
static inline void ask_for_huge_pages(const char *start, i64 bytes) { (void)start, (void)bytes; }
static inline _Bool is_readable(i64 first, i64 end) { return first >= end; }
static inline void write_error(const char *text, i64 bytes) { write(STANDARD_ERROR, text, bytes); }
#else
#ifdef __x86_64__
enum { CALL_READ = 0, CALL_WRITE = 1, CALL_CLOSE = 3, CALL_MMAP = 9, CALL_MUNMAP = 11, CALL_MADVISE = 28 };
enum { CALL_SCHED_GETAFFINITY = 204, CALL_OPENAT = 257 };
#define SYSTEM_CALL_INSTRUCTION "syscall"
#define SYSTEM_CALL_CLOBBERS "rcx", "r11", "memory"
#define IN_REGISTER(x86, arm) __asm__(#x86)
#else
enum { CALL_READ = 63, CALL_WRITE = 64, CALL_CLOSE = 57, CALL_MMAP = 222, CALL_MUNMAP = 215, CALL_MADVISE = 233 };
enum { CALL_SCHED_GETAFFINITY = 123, CALL_OPENAT = 56 };
#define SYSTEM_CALL_INSTRUCTION "svc 0"
#define SYSTEM_CALL_CLOBBERS "memory"
#define IN_REGISTER(x86, arm) __asm__(#arm)
#endif

// Returns a negative error number on failure. The last two arguments are those of an anonymous mapping.
static inline i64 system_call(i64 number, i64 first, i64 second, i64 third, i64 fourth) {
  register i64 result IN_REGISTER(rax, x0);
  register i64 n IN_REGISTER(rax, x8) = number;
  register i64 a IN_REGISTER(rdi, x0) = first;
  register i64 b IN_REGISTER(rsi, x1) = second;
  register i64 c IN_REGISTER(rdx, x2) = third;
  register i64 d IN_REGISTER(r10, x3) = fourth;
  register i64 e IN_REGISTER(r8, x4) = -1;
  register i64 f IN_REGISTER(r9, x5) = 0;
  __asm__ volatile(SYSTEM_CALL_INSTRUCTION
                   : "=r"(result)
                   : "r"(n), "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f)
                   : SYSTEM_CALL_CLOBBERS);
  return result;
}

static inline char *map_memory(i64 bytes) {
  i64 start = system_call(CALL_MMAP, 0, bytes, READ_AND_WRITE, MAP_PRIVATE_ZEROS);
  return start < 0 ? NULL : (char *)start;
}

static inline void unmap_memory(char *start, i64 bytes) { system_call(CALL_MUNMAP, (i64)start, bytes, 0, 0); }

static inline void ask_for_huge_pages(const char *start, i64 bytes) {
  enum { ADVICE = 14 };
  system_call(CALL_MADVISE, (i64)start, bytes, ADVICE, 0);
}

// From Linux 5.14 on, this advice fails where a read would fault. Earlier kernels refuse it.
static inline _Bool is_readable(i64 first, i64 end) {
  enum { POPULATE_READ = 22, SMALLEST_PAGE = 4 << 10 };
  i64 start = first & -SMALLEST_PAGE;
  return first >= end || system_call(CALL_MADVISE, start, end - start, POPULATE_READ, 0) == 0;
}

static inline void write_error(const char *text, i64 bytes) {
  system_call(CALL_WRITE, STANDARD_ERROR, (i64)text, bytes, 0);
}

// The start of a file, with a zero after it. A file that cannot be read is empty.
__attribute__((noinline)) static void read_text(const char *path, char *text, i64 capacity) {
  enum { CURRENT_FOLDER = -100, CLOSE_ON_EXEC = 02000000 };
  i64 file = system_call(CALL_OPENAT, CURRENT_FOLDER, (i64)path, CLOSE_ON_EXEC, 0), length = 0;
  if (file >= 0) {
    length = system_call(CALL_READ, file, (i64)text, capacity - 1, 0);
    system_call(CALL_CLOSE, file, 0, 0, 0);
  }
  text[length < 0 ? 0 : length] = 0;
}
#endif
// NOLINTEND(performance-no-int-to-ptr)

enum { MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND };

// In nanoseconds.
__attribute__((noinline)) static i64 read_clock(i32 clock) {
  struct moment now = {0, 0};
  clock_gettime(clock, &now);
  return now.seconds * 1000 * MILLISECOND + now.nanoseconds;
}

static inline void spin_once(void) {
#ifdef __x86_64__
  __asm__ volatile("pause");
#else
  __asm__ volatile("isb");
#endif
}

static inline i64 lesser(i64 a, i64 b) { return a < b ? a : b; }
static inline i64 greater(i64 a, i64 b) { return a > b ? a : b; }

#endif
