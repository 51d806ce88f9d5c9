// Why something failed, as one line of text. An empty reason means that nothing has failed.
#ifndef POLYOPT_REASON_H
#define POLYOPT_REASON_H

#include "gpu.h"
#include "libc.h"

enum { REASON_CAPACITY = 500 };

struct reason {
  i64 length;
  char text[REASON_CAPACITY + 1];
};

static inline _Bool failed(const struct reason *reason) { return reason->length != 0; }

static inline void say(struct reason *reason, const char *text) {
  for (; *text && reason->length < REASON_CAPACITY; text++)
    reason->text[reason->length++] = (char)(*text == '\n' ? ' ' : *text);
  reason->text[reason->length] = 0;
}

static inline void say_number(struct reason *reason, const char *before, i64 number) {
  char digits[sizeof "-9223372036854775808"];
  char *first = digits + sizeof digits;
  *--first = 0;
  u64 rest = number < 0 ? -(u64)number : (u64)number;
  do
    *--first = (char)('0' + rest % 10);
  while (rest /= 10);
  if (number < 0)
    *--first = '-';
  say(reason, before);
  say(reason, first);
}

// The first failure is the cause, so later ones do not replace it.
static inline void fail(struct reason *reason, const char *text) {
  if (!failed(reason))
    say(reason, text);
}

static inline void *allocated(void *memory, struct reason *reason) {
  if (!memory)
    fail(reason, "out of host memory");
  return memory;
}

// One write, so that the lines of several threads do not mix.
static inline void print_line(struct reason *line) {
  line->text[line->length] = '\n';
  write(STANDARD_ERROR, line->text, (usize)line->length + 1);
}

static inline void print_note(i64 flags, const char *backend, const struct reason *reason) {
  if (!(flags & SESSION_TRACE))
    return;
  struct reason line = {0};
  say(&line, "polyopt: note: ");
  say(&line, backend);
  say(&line, ": ");
  say(&line, reason->text);
  print_line(&line);
}

#endif
