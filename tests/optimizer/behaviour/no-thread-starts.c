// The caller alone finishes what it meant to share.
// runs: cpu
#include "nest.h"

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
  return 11;
}

int main(void) { fill(1, 2), kernel(size), print_result(); }
