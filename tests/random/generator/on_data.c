// What surrounds a kernel of on_data.rs. Each call has other data: ties, zeros, NaNs, and steps that fail.
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 212, PITCH = SIDE + 3, CALLS = 20 };

static jmp_buf failure;
_Noreturn __attribute__((noinline)) static void fail(void) { longjmp(failure, 1); }

// The kernel.

static T pool[3][SIDE * PITCH], *tables[3][SIDE], vector[SIDE];
static int starts[SIDE + 1], entries[SIDE * 8], marks[SIDE + 1];
static unsigned long state = SEED;

static int below(int limit) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return (state >> 33) % limit;
}

enum { FAILS_FIRST, FAILS_BETWEEN, FAILS_LAST, SOME_ZEROS, BANDED, TIES, NOT_FINITE, OVERLAPPING, TINY, KIND };

static T element(int i, int j, int n, int mood, int failing) {
  if (i == failing || j == failing)
    return i == j ? -IS_DEFINITE : 0;
  if (i == j && IS_DEFINITE)
    return 4 * n;
  if ((mood == SOME_ZEROS && !below(40)) || (mood == BANDED && (i - j > 2 || j - i > 3)))
    return 0;
  if (mood == NOT_FINITE && !below(n * n / 2 + 1))
    return below(2) ? NAN : INFINITY;
  return mood == TIES ? below(3) - 1 : (below(2000) - 1000) / 512.0;
}

static unsigned long hash_of(unsigned long sum, T value) {
  unsigned long bits = 0;
  memcpy(&bits, &value, sizeof value);
  return sum * 1099511628211 + (value == value ? bits : 1);
}

int main(void) {
  for (int call = 0; call < CALLS; call++) {
    int mood = call % 2 ? call / 2 : KIND, n = mood == TINY ? below(3) : call % 7 == 2 ? SIDE - below(15) : 1 + below(75);
    int m = call % 4 ? n : 1 + below(SIDE), failing = mood == FAILS_FIRST ? 0 : mood == FAILS_BETWEEN ? below(n) : mood == FAILS_LAST ? n - 1 : -1;
    m = IS_SQUARE && m < n ? n : m;
    for (int which = 0; which < 3; which++)
      for (int i = 0; i < SIDE; i++) {
        tables[which][i] = pool[which] + i * PITCH;
        for (int j = 0; j < SIDE; j++)
          tables[which][i][j] = element(i, j, n + 1, mood, which ? -1 : failing);
      }
    for (int i = 0; i < SIDE; i++) {
      vector[i] = element(i, i + 1, n, mood, -1), marks[i] = i % (n + 1);
      starts[i + 1] = starts[i] + (mood == BANDED ? below(3) / 2 : below(9));
    }
    for (int at = 0; at < SIDE * 8; at++)
      entries[at] = below(n + !n);
    T *last = mood == OVERLAPPING ? pool[below(2)] + below(n) * PITCH / 4 : pool[2];
    if (mood == OVERLAPPING)
      tables[below(3)][below(n)] = tables[0][below(n)];

    volatile double result = -1;
    errno = 0;
    if (!setjmp(failure))
      result = kernel(n, m, PITCH, FIRST, pool[1], mood == OVERLAPPING && n < SIDE / 2 ? last : pool[2], vector, starts, entries, marks);
    unsigned long sum = hash_of(errno, result);
    for (int which = 0; which < 3; which++)
      for (int at = 0; at < SIDE * PITCH; at++)
        sum = hash_of(sum, pool[which][at]);
    for (int i = 0; i < SIDE; i++)
      sum = hash_of(sum, vector[i]) + marks[i] * 31 + (tables[0][i] - pool[0]);
    printf("%d %lx\n", call, sum);
  }
}
