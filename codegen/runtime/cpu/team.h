// A region's threads. The caller runs the sequential loops, and shares the tasks of each parallel loop with whichever
// workers there are. A worker keeps nothing from one task to the next, so workers come and go at any time, and the
// caller alone can finish the region. None outlives it.
#ifndef POLYOPT_TEAM_H
#define POLYOPT_TEAM_H

#include "system.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "cores.c"
#include "event.c"
#include "signals.c"
// NOLINTEND(bugprone-suspicious-include)

// Runs the tasks from `first` to before `end`. The caller is member 0.
typedef void (*task_function)(void *frame, i64 first, i64 end, i64 member);

struct member {
  // The tasks that it takes first, so that it finds their data in its cache again. Others take what it leaves.
  _Alignas(64) i64 next;
  i64 end;
  struct team *team;
  usize thread;
};

// One run of a parallel loop.
struct phase {
  task_function run;
  void *frame;
  i64 grain; // the tasks that are claimed at a time
  i64 parts; // the members that have tasks of their own
};

struct team {
  i64 size;
  _Bool is_fixed;

  // The caller's own.
  i64 workers;
  char *stacks;
  struct held_signals signals;
  i64 unattended_work, next_poll, next_review, review_interval, crowded_reviews;

  // The caller writes these, and workers read them.
  _Alignas(64) struct phase phase;
  unsigned long mode;
  i64 is_open, is_dismissed;
  i64 calls; // counts phases and dismissals

  // Workers write these.
  _Alignas(64) i64 absence; // minus the number of workers that are in the phase
  i64 balance;              // the nanoseconds that workers ran tasks, less what they cost the caller
  unsigned long flags;

  struct event call, progress;
  struct member members[];
};

// Claims some of the phase's tasks and runs them, unless none is left. `turn` counts the members that have run out.
static inline _Bool run_next_tasks(struct team *team, i64 member, i64 *turn) {
  const struct phase *phase = &team->phase;
  for (; *turn < phase->parts; ++*turn) {
    struct member *owner = &team->members[(member + *turn) % phase->parts];
    if (__atomic_load_n(&owner->next, __ATOMIC_RELAXED) >= owner->end)
      continue;
    i64 first = __atomic_fetch_add(&owner->next, phase->grain, __ATOMIC_RELAXED);
    if (first < owner->end) {
      phase->run(phase->frame, first, lesser(first + phase->grain, owner->end), member);
      return 1;
    }
  }
  return 0;
}

#endif
