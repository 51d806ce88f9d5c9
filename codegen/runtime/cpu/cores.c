// How many threads a region may have, and how many cores are idle.
#include "system.h"

enum { MAX_THREADS = 1024 };

// Reads the number that `*text` begins with, after any spaces, and moves past it. 0 if there is none.
__attribute__((noinline)) static i64 take_number(const char **text) {
  u64 number = 0;
  while (**text == ' ')
    ++*text;
  for (; **text >= '0' && **text <= '9'; ++*text)
    number = number * 10 + (**text - '0');
  return (i64)number;
}

static i64 limit_in(const char *variable) {
  const char *text = getenv(variable);
  i64 limit = text ? take_number(&text) : 0;
  return limit > 0 ? limit : MAX_THREADS;
}

#ifdef __APPLE__
static i64 quota(const char *groups, const char *root) { return (void)groups, (void)root, MAX_THREADS; }
static i64 allowed_cores(void) { return MAX_THREADS; }
static i64 runnable_threads(void) { return 0; }
static _Bool is_in_parallel_region(void) { return 0; }
#else
enum { MAX_PATH = 512, MAX_FILE_NAME = 32, MAX_GROUPS_BYTES = 2048 };

// Copies up to the end of a line, as far as it fits, and returns the new length.
__attribute__((noinline)) static i64 append(char *path, i64 length, const char *text) {
  for (; *text && *text != '\n' && length < MAX_PATH + MAX_FILE_NAME - 1; text++)
    path[length++] = *text;
  path[length] = 0;
  return length;
}

// The least quota of a control group and of those above it, in whole cores. Version 2 has both figures in one file.
static i64 quota_of_group(char *path, i64 root_length, const char *group, _Bool is_version_2) {
  i64 cores = MAX_THREADS;
  for (i64 length = lesser(append(path, root_length, group), MAX_PATH); length >= root_length; length--) {
    if (path[length] && path[length] != '/')
      continue;
    char text[48];
    const char *rest = text;
    append(path, length, is_version_2 ? "/cpu.max" : "/cpu.cfs_quota_us");
    read_text(path, text, sizeof text);
    i64 time = take_number(&rest);
    if (time && !is_version_2) {
      append(path, length, "/cpu.cfs_period_us");
      read_text(path, text, sizeof text);
      rest = text;
    }
    i64 period = take_number(&rest);
    if (time && period)
      cores = lesser(cores, time / period);
  }
  return cores;
}

// `groups` names a file with lines such as `0::/job` or `4:cpu,cpuacct:/job`.
__attribute__((noinline)) static i64 quota(const char *groups, const char *root) {
  char text[MAX_GROUPS_BYTES], path[MAX_PATH + MAX_FILE_NAME];
  read_text(groups, text, sizeof text);
  i64 cores = MAX_THREADS, root_length = append(path, 0, root);
  for (const char *at = text; *at; at++) {
    _Bool is_version_2 = at[0] == ':' && at[1] == ':';
    _Bool names_cpu = (at[0] == ':' || at[0] == ',') && at[1] == 'c' && at[2] == 'p' && at[3] == 'u' &&
                      (at[4] == ':' || at[4] == ',');
    if (!is_version_2 && !names_cpu)
      continue;
    const char *group = at;
    while (*group && *group != '/')
      group++;
    i64 length = append(path, root_length, is_version_2 ? "" : "/cpu");
    cores = lesser(cores, quota_of_group(path, length, group, is_version_2));
  }
  return cores;
}

__attribute__((noinline)) static i64 allowed_cores(void) {
  u64 mask[64];
  i64 bytes = system_call(CALL_SCHED_GETAFFINITY, 0, sizeof mask, (i64)mask, 0), count = 0;
  for (i64 word = 0; word < bytes / 8; word++)
    count += __builtin_popcountll(mask[word]); // NOLINT(clang-analyzer-core.CallAndMessage): the kernel wrote it.
  return count;
}

// On the whole machine, at this moment: the fourth field, as in `0.15 0.20 0.22 2/127 1818`.
static i64 runnable_threads(void) {
  char text[64];
  read_text("/proc/loadavg", text, sizeof text);
  const char *rest = text;
  for (i32 spaces = 0; *rest && spaces < 3; rest++)
    spaces += *rest == ' ';
  return take_number(&rest);
}

__attribute__((weak)) i32 omp_in_parallel(void);
static _Bool is_in_parallel_region(void) { return omp_in_parallel && omp_in_parallel(); }
#endif

// Both are found once. 0 until then.
i64 polyopt_v2_cores_online, polyopt_v2_thread_limit;

static i64 thread_limit(void) {
  i64 limit = __atomic_load_n(&polyopt_v2_thread_limit, __ATOMIC_ACQUIRE);
  if (limit)
    return limit;
  limit = lesser(limit_in("OMP_NUM_THREADS"), limit_in("OMP_THREAD_LIMIT"));
  if (limit > 1) {
    i64 online = sysconf(CORES_ONLINE);
    __atomic_store_n(&polyopt_v2_cores_online, online, __ATOMIC_RELAXED);
    limit = greater(lesser(lesser(limit, online), quota("/proc/self/cgroup", "/sys/fs/cgroup")), 1);
  }
  __atomic_store_n(&polyopt_v2_thread_limit, limit, __ATOMIC_RELEASE);
  return limit;
}

// Negative if threads are waiting for a core.
static i64 idle_cores(void) { return __atomic_load_n(&polyopt_v2_cores_online, __ATOMIC_RELAXED) - runnable_threads(); }

// The work pays `shares` times for a second thread. Each further one takes as long to start, and saves less.
// `fixed` is the number that the user asked for, or 0.
__attribute__((noinline)) i64 polyopt_v2_team_size(i64 shares, i64 fixed) {
  if (shares < 1 || (!fixed && thread_limit() == 1) || is_in_parallel_region())
    return 1;
  if (fixed)
    return fixed;
  i64 most = lesser(thread_limit(), allowed_cores()), size = 1;
  while (size < most && size * (size + 1) / 2 <= shares)
    size++;
  return size;
}
