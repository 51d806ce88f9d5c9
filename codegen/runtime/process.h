// What Linux tells of this process, and how a driver that starts is kept off its standard error.
#ifndef POLYOPT_PROCESS_H
#define POLYOPT_PROCESS_H

#include "host_state.h"

// The fields of proc_pid_stat(5), the kernel's PF_FORKNOEXEC, and Linux's numbers for `open` and `sigprocmask`.
enum { STAT_FLAGS = 9, STAT_THREADS = 20, FORKED_WITHOUT_EXEC = 0x40 };
enum { READ_ONLY = 0, WRITE_ONLY = 1, SET_MASK = 2 };

// 0 on other systems.
static inline i64 process_status(i32 field) {
  char text[1024];
  i32 file = open("/proc/self/stat", READ_ONLY);
  if (file < 0)
    return 0;
  i64 end = read(file, text, sizeof text), at = end, number = 0;
  close(file);
  // The second field is the command's name in parentheses, and may hold any character.
  while (at > 0 && text[at - 1] != ')')
    at--;
  for (i32 current = 2; at < end && current <= field; at++) {
    if (text[at] == ' ')
      current++;
    else if (current == field)
      number = 10 * number + (text[at] - '0');
  }
  return number;
}

// The threads that drivers have started.
i64 polyopt_v2_driver_threads;

struct silence {
  i32 standard_error; // negative if it was left as it is
  struct opaque signal_mask;
};

// Only where none of the program's own text can get lost: it has no other thread, and its signals wait.
static inline void begin_silence(struct silence *silence, _Bool is_wanted) {
  _Bool is_alone = is_wanted && process_status(STAT_THREADS) == 1 + polyopt_v2_driver_threads;
  silence->standard_error = is_alone ? dup(STANDARD_ERROR) : -1;
  if (silence->standard_error < 0)
    return;
  struct opaque all;
  sigfillset(&all);
  sigprocmask(SET_MASK, &all, &silence->signal_mask);
  i32 nowhere = open("/dev/null", WRITE_ONLY);
  if (nowhere >= 0) {
    dup2(nowhere, STANDARD_ERROR);
    close(nowhere);
  }
}

static inline void end_silence(const struct silence *silence) {
  if (silence->standard_error < 0)
    return;
  dup2(silence->standard_error, STANDARD_ERROR);
  close(silence->standard_error);
  polyopt_v2_driver_threads = process_status(STAT_THREADS) - 1;
  sigprocmask(SET_MASK, &silence->signal_mask, NULL);
}

#endif
