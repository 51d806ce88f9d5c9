// What surrounds a kernel of tuned.rs. Matrices begin anywhere in a cache line, and have a margin on all sides.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 150, MARGIN = 6, ELEMENTS = (SIDE + 3 * MARGIN) * (SIDE + 3 * MARGIN), CALLS = 8 };

// The kernel.

static A first[ELEMENTS];
static B second[ELEMENTS];
static T third[ELEMENTS], fourth[ELEMENTS];
static unsigned long state = SEED;

static long next(void) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return (long)state >> 40;
}

// Narrow integers often have their least or greatest value.
#define ANY(type) ((type)0.5 ? (type)(next() / 8388608.0) : (type)(next() % 4 ? next() : (1 << (8 * sizeof(type) - 1) % 31) - next() % 2))

static unsigned long mix(unsigned long hash, const T *values) {
  for (int at = 0; at < ELEMENTS; at++) {
    unsigned long bits = 1;
    if (values[at] == values[at])
      memcpy(&bits, values + at, sizeof *values);
    hash = (hash ^ bits) * 0x2545f4914f6cdd1d;
    hash ^= hash >> 29;
  }
  return hash;
}

int main(void) {
  for (int call = 0; call < CALLS; call++) {
    int most = call < 3 ? 12 : SIDE, n = 1 + labs(next()) % most, m = 1 + labs(next()) % most;
    int pitch = (n > m ? n : m) + MARGIN + labs(next()) % MARGIN, start = MARGIN * pitch + MARGIN + labs(next()) % 16;
    for (int at = 0; at < ELEMENTS; at++)
      first[at] = ANY(A), second[at] = ANY(B), third[at] = ANY(T), fourth[at] = ANY(T);
    kernel(n, m, pitch, (void *)(first + start), (void *)(second + start + call), (void *)(third + start), (void *)(fourth + start + 1));
    printf("%d %d %016lx\n", n, m, mix(mix(0, third), fourth));
  }
}
