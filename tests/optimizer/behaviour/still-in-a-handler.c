// While a handler runs, nothing changes under it, and afterwards the nest goes on.
// runs: threads
#include "nest.h"

static double seen[N][N];
static volatile int ticks, changes;

static void look(int number) {
  memcpy(seen, c, sizeof c);
  usleep(300);
  changes += memcmp(seen, c, sizeof c) != 0;
  ticks++;
}

int main(void) {
  signal(SIGALRM, look);
  tick_every(13000);
  while (ticks < 12)
    fill(1, 2), kernel(size);
  tick_every(0);
  printf("%d ", changes);
  print_result();
}
