// A lock that is a zeroed integer: pthread's mutex has another size and initialiser on each system.
#ifndef POLYOPT_LOCK_H
#define POLYOPT_LOCK_H

#include "libc.h"

struct lock {
  i32 held;
};

static inline void acquire(struct lock *lock) {
  while (__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE))
    sched_yield();
}

static inline void release(struct lock *lock) { __atomic_store_n(&lock->held, 0, __ATOMIC_RELEASE); }

#endif
