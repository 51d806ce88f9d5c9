// Starts and ends a team's workers: for as long as they help, and never while a signal handler runs.
#include "floating_point.h"
#include "team.h"

// The C library puts the program's thread-local variables on a worker's stack, too.
enum { STACK_BYTES = 1 << 20, MIN_FREE_STACK_BYTES = 256 << 10 };
// How often the caller looks for signals, and how long it stays alone after one, since timers come back.
enum { POLL_INTERVAL = 500 * MICROSECOND, TIME_ALONE_AFTER_SIGNAL = 10 * MILLISECOND };
// How often it looks for idle cores. Workers leave a machine that is crowded several times in a row.
enum { FIRST_REVIEW_INTERVAL = 100 * MICROSECOND, REVIEW_INTERVAL = 2 * MILLISECOND, MAX_CROWDED_REVIEWS = 4 };
// Workers that cost more than they gave are not tried again for many times as long. Old gains count up to a limit.
enum { MAX_LOSS = MILLISECOND, TIME_ALONE_PER_LOSS = 64, MAX_TIME_ALONE = 1000 * MILLISECOND };
enum { MAX_BALANCE = 50 * MILLISECOND };
// So many statement instances take up to about a second, which is too long for a handled signal to wait.
enum { LONG_WORK = 1 << 30 };

i64 polyopt_v2_alone_until;

static void add_to_balance(struct team *team, i64 time) { __atomic_fetch_add(&team->balance, time, __ATOMIC_RELAXED); }

static void run_tasks_as_worker(struct team *team, i64 member) {
  i64 since = read_clock(CLOCK_THREAD), turn = 0;
  for (_Bool has_more = 1; has_more;) {
    has_more = !__atomic_load_n(&team->is_dismissed, __ATOMIC_RELAXED) && run_next_tasks(team, member, &turn);
    // The caller waits for ordered tasks all along, and for others at the end.
    if (!has_more || team->phase.parts == 1) {
      i64 now = read_clock(CLOCK_THREAD);
      // The caller would have found more of the data in its cache.
      add_to_balance(team, (now - since) / 4 * 3);
      since = now;
    }
  }
}

static void join_phase(struct team *team, i64 member) {
  __atomic_fetch_sub(&team->absence, 1, __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&team->is_open, __ATOMIC_SEQ_CST)) {
    run_tasks_as_worker(team, member);
    __atomic_fetch_or(&team->flags, po_get_all_flags(), __ATOMIC_RELAXED);
  }
  if (__atomic_add_fetch(&team->absence, 1, __ATOMIC_SEQ_CST) == 0)
    wake(&team->progress);
}

static void *work(void *argument) {
  struct member *self = argument;
  struct team *team = self->team;
  i64 member = self - team->members;
  if ((char *)__builtin_frame_address(0) - (team->stacks + (member - 1) * STACK_BYTES) < MIN_FREE_STACK_BYTES)
    return NULL;
  po_set_mode(team->mode);
  for (;;) {
    i64 calls = __atomic_load_n(&team->calls, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&team->is_dismissed, __ATOMIC_SEQ_CST))
      break;
    join_phase(team, member);
    wait_until(&team->call, &team->calls, calls + 1);
  }
  return NULL;
}

static void call_workers(struct team *team) {
  __atomic_fetch_add(&team->calls, 1, __ATOMIC_SEQ_CST);
  wake(&team->call);
}

static _Bool start_worker(struct team *team) {
  struct member *member = &team->members[team->workers + 1];
  struct pthread_object attributes;
  if (pthread_attr_init(&attributes) != 0)
    return 0;
  member->team = team;
  _Bool started = pthread_attr_setstack(&attributes, team->stacks + team->workers * STACK_BYTES, STACK_BYTES) == 0 &&
                  pthread_create(&member->thread, &attributes, work, member) == 0;
  pthread_attr_destroy(&attributes);
  team->workers += started;
  return started;
}

// Lets the workers finish the tasks that they have, and then lets signals through. A handler may never return here.
__attribute__((noinline)) static void dismiss(struct team *team) {
  if (!team->stacks)
    return;
  i64 start = read_clock(CLOCK_ELAPSED);
  __atomic_store_n(&team->is_dismissed, 1, __ATOMIC_SEQ_CST);
  call_workers(team);
  for (; team->workers > 0; team->workers--)
    pthread_join(team->members[team->workers].thread, NULL);
  i64 now = read_clock(CLOCK_ELAPSED), loss = now - start - team->balance;
  if (loss > 0)
    __atomic_store_n(&polyopt_v2_alone_until, now + lesser(loss * TIME_ALONE_PER_LOSS, MAX_TIME_ALONE), __ATOMIC_RELAXED);

  po_set_flags(po_get_flags() | team->flags);
  destroy_event(&team->call);
  destroy_event(&team->progress);
  unmap_memory(team->stacks, (team->size - 1) * STACK_BYTES);
  team->stacks = NULL;
  i32 ignored;
  pthread_setcancelstate(team->signals.cancel_state, &ignored);
  change_mask(MASK_SET, team->signals.mask);
}

static _Bool prepare_for_workers(struct team *team) {
  team->stacks = map_memory((team->size - 1) * STACK_BYTES);
  if (!team->stacks)
    return 0;
  pthread_setcancelstate(CANCEL_DISABLE, &team->signals.cancel_state);
  create_event(&team->call);
  create_event(&team->progress);
  team->mode = po_get_mode();
  team->is_dismissed = team->balance = team->crowded_reviews = 0;
  team->flags = 0;
  return 1;
}

static _Bool delays_signals(const struct team *team, i64 work) { return team->signals.handled && work >= LONG_WORK; }

// Returns false if it is not worth trying again soon.
static _Bool hire(struct team *team, i64 count, i64 work) {
  if (!team->stacks && (!survey_signals(&team->signals) || delays_signals(team, work)))
    return 0;
  block_all_signals();
  _Bool succeeded = team->stacks || prepare_for_workers(team);
  for (; succeeded && count > 0 && team->workers + 1 < team->size; count--)
    succeeded = start_worker(team);
  if (team->workers)
    hold_handled_signals(&team->signals);
  else if (team->stacks)
    dismiss(team);
  else
    change_mask(MASK_SET, team->signals.mask);
  return succeeded;
}

// A worker on a busy core would make the caller wait for whole time slices.
static void review(struct team *team, i64 now, i64 work) {
  team->next_review = now + team->review_interval;
  team->review_interval = lesser(2 * team->review_interval, REVIEW_INTERVAL);
  if (!team->is_fixed && !team->workers && now < __atomic_load_n(&polyopt_v2_alone_until, __ATOMIC_RELAXED))
    return;
  i64 idle = team->is_fixed ? team->size : idle_cores();
  team->crowded_reviews = idle < 0 ? team->crowded_reviews + 1 : 0;
  if (team->crowded_reviews >= MAX_CROWDED_REVIEWS)
    dismiss(team);
  if (idle <= 0 || team->workers + 1 >= team->size)
    return;
  if (!hire(team, idle, work))
    team->next_review = now + TIME_ALONE_AFTER_SIGNAL;
  add_to_balance(team, now - read_clock(CLOCK_ELAPSED));
}

// The caller does this between its tasks. Each thread is about to do so much work; with 0, workers are of no use.
__attribute__((noinline)) static void attend(struct team *team, i64 work) {
  i64 now = read_clock(CLOCK_ELAPSED);
  if (team->workers && now >= team->next_poll) {
    team->next_poll = now + POLL_INTERVAL;
    i64 balance = __atomic_load_n(&team->balance, __ATOMIC_RELAXED);
    add_to_balance(team, lesser(MAX_BALANCE - balance, 0));
    if (is_signal_waiting(&team->signals) || (balance < -MAX_LOSS && !team->is_fixed)) {
      team->next_review = now + TIME_ALONE_AFTER_SIGNAL;
      dismiss(team);
    }
  }
  if (team->workers && delays_signals(team, work))
    dismiss(team);
  if (work && now >= team->next_review)
    review(team, now, work);
}
