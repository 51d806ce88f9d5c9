// A nest fits the smallest stack that a thread can have.
// runs: threads
#include "nest.h"

static void *compute(void *unused) { return kernel(size), NULL; }

int main(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  fill(1, 2);
  pthread_attr_init(&attributes), pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
  pthread_create(&thread, &attributes, compute, NULL), pthread_join(thread, NULL);
  print_result();
}
