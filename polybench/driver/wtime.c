// OpenMP's clock, for programs that time themselves with it. Linking an OpenMP runtime instead would bind a program
// that has threads of its own to one CPU.
#include <time.h>

__attribute__((weak)) double omp_get_wtime(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
