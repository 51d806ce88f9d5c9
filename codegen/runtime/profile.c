// Adds up the time of each nest, and what ran in it, and prints that when the program exits.
#include "clock.h"
#include "cpu/system.h"

enum { MAX_TALLIES = 8, MAX_ROWS = 30, NUMBERS_BYTES = 64 };

// A version that ran, or a reason why one did not.
struct tally {
  const char *text;
  i64 count;
};

// The code generator defines one for each nest, with a label and zeros.
struct nest_profile {
  const char *label;
  struct nest_profile *next;
  i64 calls, nanoseconds;
  struct tally tallies[MAX_TALLIES];
};

i32 atexit(void (*handler)(void));
i32 snprintf(char *text, usize bytes, const char *format, ...);

static struct nest_profile *profiled_nests;

static void print_row(const char *numbers, const char *text) {
  write_error(numbers, (i64)strlen(numbers));
  write_error(text, (i64)strlen(text));
}

static void print_nest(const struct nest_profile *nest) {
  char numbers[NUMBERS_BYTES];
  snprintf(numbers, sizeof numbers, "%10.4f %9ld  ", (double)nest->nanoseconds / NANOSECONDS_PER_SECOND, (long)nest->calls);
  print_row(numbers, nest->label);
  for (const struct tally *tally = nest->tallies; tally < nest->tallies + MAX_TALLIES && tally->text; tally++) {
    snprintf(numbers, sizeof numbers, "%20ld    ", (long)tally->count);
    print_row(numbers, tally->text);
  }
}

static void print_profile(void) {
  print_row("polyopt: profile; a nest's time includes those inside it\n", "   seconds     calls  nest\n");
  struct nest_profile *left = __atomic_exchange_n(&profiled_nests, NULL, __ATOMIC_ACQUIRE);
  for (int row = 0; left && row < MAX_ROWS; row++) {
    struct nest_profile **longest = &left;
    for (struct nest_profile **link = &left; *link; link = &(*link)->next)
      if ((*link)->nanoseconds > (*longest)->nanoseconds)
        longest = link;
    print_nest(*longest);
    *longest = (*longest)->next;
  }
}

// `*start` is 0 outside the nest, whose exits may be reached from elsewhere too.
__attribute__((noinline)) void polyopt_v2_profile_leave(struct nest_profile *nest, i64 *start) {
  if (*start == 0)
    return;
  __atomic_fetch_add(&nest->nanoseconds, nanoseconds_now() - *start, __ATOMIC_RELAXED);
  *start = 0;
  if (__atomic_fetch_add(&nest->calls, 1, __ATOMIC_RELAXED) > 0)
    return;
  struct nest_profile *first = __atomic_load_n(&profiled_nests, __ATOMIC_RELAXED);
  do
    nest->next = first;
  while (!__atomic_compare_exchange_n(&profiled_nests, &first, nest, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED));
  int saved = *polyopt_v1_errno();
  if (!first)
    atexit(print_profile);
  *polyopt_v1_errno() = saved;
}

__attribute__((noinline)) void polyopt_v2_profile_count(struct nest_profile *nest, const char *text) {
  for (struct tally *tally = nest->tallies; tally < nest->tallies + MAX_TALLIES; tally++) {
    const char *known = NULL;
    if (__atomic_compare_exchange_n(&tally->text, &known, text, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED) || strcmp(known, text) == 0) {
      __atomic_fetch_add(&tally->count, 1, __ATOMIC_RELAXED);
      return;
    }
  }
}
