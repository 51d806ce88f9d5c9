// Saves and restores what a driver may change behind the program's back. OpenCL on a CPU brings a whole
// compiler into the process, and that compiler's signal handlers with it.
#ifndef POLYOPT_HOST_STATE_H
#define POLYOPT_HOST_STATE_H

#include "gpu.h"
#include "libc.h"

// Room for any system's `fenv_t` or `struct sigaction`, which only libc looks into.
struct opaque {
  _Alignas(16) u64 words[32];
};

struct thread_state {
  int error_number;
  _Bool has_floating_point;
  struct opaque floating_point;
};

enum { STANDARD_SIGNAL_END = 32 };

struct signal_handlers {
  struct opaque actions[STANDARD_SIGNAL_END];
};

typedef i32 (*environment_function)(struct opaque *);
environment_function polyopt_v1_fegetenv, polyopt_v1_fesetenv;

// glibc keeps these two in libm, which the program need not link; other systems have them in libc.
static inline void find_environment_functions(void) {
  if (__atomic_load_n(&polyopt_v1_fegetenv, __ATOMIC_ACQUIRE))
    return;
  void *library = dlopen("libm.so.6", BIND_LAZILY);
  if (!library)
    library = dlopen(NULL, BIND_LAZILY);
  __atomic_store_n(&polyopt_v1_fesetenv, (environment_function)dlsym(library, "fesetenv"), __ATOMIC_RELAXED);
  __atomic_store_n(&polyopt_v1_fegetenv, (environment_function)dlsym(library, "fegetenv"), __ATOMIC_RELEASE);
}

static inline void save_thread_state(struct thread_state *state) {
  state->error_number = *polyopt_v1_errno();
  find_environment_functions();
  environment_function get = __atomic_load_n(&polyopt_v1_fegetenv, __ATOMIC_ACQUIRE);
  state->has_floating_point = get && get(&state->floating_point) == 0;
}

static inline void restore_thread_state(struct thread_state *state) {
  if (state->has_floating_point)
    __atomic_load_n(&polyopt_v1_fesetenv, __ATOMIC_RELAXED)(&state->floating_point);
  *polyopt_v1_errno() = state->error_number;
}

static inline void save_signal_handlers(struct signal_handlers *handlers) {
  for (i32 signal = 1; signal < STANDARD_SIGNAL_END; signal++)
    sigaction(signal, NULL, &handlers->actions[signal]);
}

// Only changed handlers are set again, since setting one can discard a pending signal. The handler is
// the first word of `struct sigaction` on Linux and on macOS.
static inline void restore_signal_handlers(const struct signal_handlers *handlers) {
  for (i32 signal = 1; signal < STANDARD_SIGNAL_END; signal++) {
    struct opaque now;
    if (sigaction(signal, NULL, &now) == 0 && now.words[0] != handlers->actions[signal].words[0])
      sigaction(signal, &handlers->actions[signal], NULL);
  }
}

#endif
