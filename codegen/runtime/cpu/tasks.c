// The calls that generated code makes to run parallel loops. A null team is the caller alone.
#include "workers.c" // NOLINT(bugprone-suspicious-include)

// In statement instances: the least that is worth sharing or claiming, and the most to claim for a better balance.
enum { MIN_SHARED_WORK = 1 << 13, MIN_GRAIN_WORK = 1 << 15, MAX_GRAIN_WORK = 1 << 24, GRAINS_PER_MEMBER = 64 };

i64 polyopt_v2_team_bytes(i64 size) { return size > 1 ? (i64)(sizeof(struct team) + size * sizeof(struct member)) : 0; }

struct team *polyopt_v2_begin_team(struct team *team, i64 size, i64 fixed) {
  if (size <= 1)
    return NULL;
  team->size = size;
  team->is_fixed = fixed != 0;
  team->stacks = NULL;
  team->workers = team->unattended_work = team->next_poll = team->next_review = team->crowded_reviews = 0;
  team->balance = team->is_open = team->calls = team->absence = team->progress.sleepers = 0;
  team->review_interval = FIRST_REVIEW_INTERVAL;
  return team;
}

void polyopt_v2_end_team(struct team *team) {
  if (team)
    dismiss(team);
}

// With those that workers have raised.
void polyopt_v2_save_team_flags(struct team *team, void *saved) {
  if (team && team->stacks)
    po_set_flags(po_get_flags() | __atomic_load_n(&team->flags, __ATOMIC_RELAXED));
  po_save_flags(saved);
}

// The caller is about to do so much work by itself.
__attribute__((noinline)) void polyopt_v2_work_alone(struct team *team, i64 work) {
  if (!team || !team->workers)
    return;
  team->unattended_work += lesser(work, LONG_WORK);
  if (team->unattended_work < MIN_GRAIN_WORK)
    return;
  team->unattended_work = 0;
  if (work >= LONG_WORK)
    dismiss(team);
  attend(team, 0);
}

// Runs `count` tasks of at most `work` statement instances each. Ordered tasks begin in their order, so that one may
// wait for those before it.
__attribute__((noinline)) void polyopt_v2_run_tasks(struct team *team, task_function run, void *frame, i64 count,
                                                    i64 work, i64 is_ordered) {
  if (count < 1)
    return;
  work = greater(work, 1);
  if (!team || count == 1 || (work < MIN_SHARED_WORK && count < MIN_SHARED_WORK / work)) {
    polyopt_v2_work_alone(team, count * work);
    run(frame, 0, count, 0);
    return;
  }
  i64 parts = is_ordered ? 1 : team->size, share = (count + parts - 1) / parts;
  i64 grain = greater(lesser(MIN_GRAIN_WORK / work, share / 2), lesser(share / GRAINS_PER_MEMBER, MAX_GRAIN_WORK / work));
  team->phase = (struct phase){run, frame, is_ordered ? 1 : greater(grain, 1), parts};
  for (i64 part = 0; part < parts; part++) {
    team->members[part].next = part * share;
    team->members[part].end = lesser((part + 1) * share, count);
  }
  // No worker may begin a task that is too long to hold signals back for.
  attend(team, team->phase.grain * work);
  __atomic_store_n(&team->is_open, 1, __ATOMIC_SEQ_CST);
  if (team->workers)
    call_workers(team);
  for (i64 turn = 0; run_next_tasks(team, 0, &turn);)
    attend(team, team->phase.grain * work);
  __atomic_store_n(&team->is_open, 0, __ATOMIC_SEQ_CST);
  if (team->workers)
    add_to_balance(team, -wait_until(&team->progress, &team->absence, 0));
}

// Waits until a counter that an earlier task raises has reached a value.
void polyopt_v2_await(struct team *team, i64 member, const i64 *counter, i64 value) {
  if (!team || has_reached(counter, value))
    return;
  i64 waited = wait_until(&team->progress, counter, value);
  if (member == 0)
    add_to_balance(team, -waited);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the built-in function writes through it.
void polyopt_v2_signal(struct team *team, i64 *counter, i64 value) {
  if (!team)
    return;
  __atomic_store_n(counter, value, __ATOMIC_SEQ_CST);
  wake(&team->progress);
}
