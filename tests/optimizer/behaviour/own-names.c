// The program has its own functions under names that C does not reserve.
// runs: threads
#include "nest.h"

#define OWN(name) int own_##name(void) __asm__(#name); int own_##name(void) { return puts(#name), 0; }
OWN(open) OWN(openat) OWN(read) OWN(close) OWN(mmap) OWN(munmap) OWN(omp_get_thread_num) OWN(omp_get_max_threads)

int main(void) { fill(1, 2), kernel(size), print_result(); }
