// A thread with a pending cancellation gets through a nest, which has no cancellation point.
// runs: threads
#include "nest.h"

static volatile int finished;

static void *compute(void *unused) {
  pthread_cancel(pthread_self());
  kernel(size);
  finished = 1;
  pthread_testcancel();
  return finished = 2, NULL;
}

int main(void) {
  pthread_t thread;
  fill(1, 2);
  pthread_create(&thread, NULL, compute, NULL), pthread_join(thread, NULL);
  printf("%d ", finished);
  print_result();
}
