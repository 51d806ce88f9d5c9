// Keeps the program's signal handlers from running while workers do.
#include "system.h"

#define SIGNAL_BIT(number) ((signal_bits)1 << ((number) - 1))
// An instruction causes these. Blocking one would turn it into the end of the process.
#define FAULTS \
  (SIGNAL_BIT(SIGNAL_ILLEGAL) | SIGNAL_BIT(SIGNAL_TRAP) | SIGNAL_BIT(SIGNAL_BUS) | SIGNAL_BIT(SIGNAL_ARITHMETIC) | \
   SIGNAL_BIT(SIGNAL_SEGMENTATION) | SIGNAL_BIT(SIGNAL_SYSTEM_CALL))

// The state of the region's caller.
struct held_signals {
  signal_bits mask;    // as the program set it
  signal_bits handled; // held back on top of that
  i32 cancel_state;
};

__attribute__((noinline)) static signal_bits change_mask(i32 how, signal_bits bits) {
  struct signal_set set = {.bits = bits}, previous;
  pthread_sigmask(how, &set, &previous);
  return previous.bits;
}

static _Bool may_be_cancelled_anywhere(void) {
  i32 type = CANCEL_DEFERRED, ignored;
  pthread_setcanceltype(CANCEL_DEFERRED, &type);
  pthread_setcanceltype(type, &ignored);
  return type != CANCEL_DEFERRED;
}

// Rust's standard library handles these two so in every program, to report a stack overflow before it aborts.
static _Bool only_reports_overflow(i32 number, const struct signal_action *action) {
  struct signal_action other;
  i32 twin = number == SIGNAL_BUS ? SIGNAL_SEGMENTATION : SIGNAL_BUS;
  return (number == SIGNAL_BUS || number == SIGNAL_SEGMENTATION) && action->mask.bits == 0 &&
         (action->flags & ~HAS_RESTORER) == (ON_OWN_STACK | WITH_INFO) && sigaction(twin, NULL, &other) == 0 &&
         other.handler == action->handler;
}

// Finds the handled signals. Returns false if the caller must work alone.
static _Bool survey_signals(struct held_signals *held) {
  held->mask = change_mask(MASK_BLOCK, 0);
  held->handled = 0;
  for (i32 number = 1; number < SIGNAL_END; number++) {
    struct signal_action action;
    if (sigaction(number, NULL, &action) != 0 || action.handler <= 1)
      continue;
    // The caller may be inside this handler, where starting a thread is not safe.
    if (held->mask & SIGNAL_BIT(number))
      return 0;
    // A handler that mends a fault or jumps away expects to be on the caller's thread.
    if (SIGNAL_BIT(number) & FAULTS && !only_reports_overflow(number, &action))
return 0;
    held->handled |= SIGNAL_BIT(number) & ~FAULTS;
  }
  return !may_be_cancelled_anywhere();
}

// Threads that are started next inherit the mask.
static void block_all_signals(void) { change_mask(MASK_BLOCK, ~FAULTS); }

// Signals without a handler still take effect at once.
static void hold_handled_signals(const struct held_signals *held) { change_mask(MASK_SET, held->mask | held->handled); }

static _Bool is_signal_waiting(const struct held_signals *held) {
  struct signal_set pending;
  return held->handled && sigpending(&pending) == 0 && pending.bits & held->handled;
}
