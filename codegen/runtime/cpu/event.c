// Waiting for another thread: by spinning, then by yielding the core, and then asleep.
#include "system.h"

// A virtual machine's core that goes idle can take a millisecond to come back. Sleeping early cost LU a tenth.
enum { SPIN_TIME = 20 * MICROSECOND, YIELD_TIME = 3 * MILLISECOND, SPINS_PER_CLOCK_READING = 16 };

struct event {
  _Alignas(64) i64 sleepers;
  struct pthread_object mutex, condition;
};

static void create_event(struct event *event) {
  event->sleepers = 0;
  pthread_mutex_init(&event->mutex, NULL);
  pthread_cond_init(&event->condition, NULL);
}

static void destroy_event(struct event *event) {
  pthread_cond_destroy(&event->condition);
  pthread_mutex_destroy(&event->mutex);
}

static _Bool has_reached(const i64 *counter, i64 value) { return __atomic_load_n(counter, __ATOMIC_SEQ_CST) >= value; }

// Returns the nanoseconds that it took.
__attribute__((noinline)) static i64 wait_until(struct event *event, const i64 *counter, i64 value) {
  if (has_reached(counter, value))
    return 0;
  i64 start = read_clock(CLOCK_ELAPSED), waited = 0;
  for (i64 spins = 1; waited < YIELD_TIME; spins++) {
    if (has_reached(counter, value))
      return waited;
    if (waited < SPIN_TIME)
      spin_once();
    else
      sched_yield();
    if (waited >= SPIN_TIME || spins % SPINS_PER_CLOCK_READING == 0)
      waited = read_clock(CLOCK_ELAPSED) - start;
  }
  pthread_mutex_lock(&event->mutex);
  __atomic_fetch_add(&event->sleepers, 1, __ATOMIC_SEQ_CST);
  while (!has_reached(counter, value))
    pthread_cond_wait(&event->condition, &event->mutex);
  __atomic_fetch_sub(&event->sleepers, 1, __ATOMIC_SEQ_CST);
  pthread_mutex_unlock(&event->mutex);
  return read_clock(CLOCK_ELAPSED) - start;
}

// Follows a sequentially consistent change of a counter.
__attribute__((noinline)) static void wake(struct event *event) {
  if (!__atomic_load_n(&event->sleepers, __ATOMIC_SEQ_CST))
    return;
  // A thread that has seen the old value holds the mutex until it sleeps.
  pthread_mutex_lock(&event->mutex);
  pthread_mutex_unlock(&event->mutex);
  pthread_cond_broadcast(&event->condition);
}
