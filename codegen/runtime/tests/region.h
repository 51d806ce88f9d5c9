// What generated code does with the launcher, for the kernel `scale_add`; and what the code generator defines.
#ifndef POLYOPT_REGION_H
#define POLYOPT_REGION_H

#include "../gpu.h"
#include "check.h"
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

const char polyopt_v1_cuda_library[] = "libfakecuda.so\0";
const char polyopt_v1_hip_library[] = "libabsent.so\0libfakehip.so\0";
const char polyopt_v1_opencl_library[] = "liblimitedopencl.so\0";
int *polyopt_v1_errno(void) { return &errno; }

enum { MAX_ELEMENTS = 1000, THREADS = 8, RUNS_PER_THREAD = 50 };

struct region {
  i64 backend, flags;
  struct gpu_image *image;
  i64 elements, factor, launches;
  i64 grid[3];
};

static inline void check_program_state_is_kept(void) {
  CHECK(errno == EDOM);
  CHECK(fegetround() == FE_TONEAREST);
  const int signals[] = {SIGFPE, SIGINT, SIGTERM};
  for (size_t index = 0; index < sizeof signals / sizeof *signals; index++) {
    struct sigaction action;
    CHECK(sigaction(signals[index], NULL, &action) == 0 && action.sa_handler == _Exit);
  }
}

static inline void set_program_state(void) {
  signal(SIGFPE, _Exit);
  signal(SIGINT, _Exit);
  signal(SIGTERM, _Exit);
}

// Returns whether a result came back, and aborts if it is a wrong one.
static inline int run_region(const struct region *region) {
  i64 x[MAX_ELEMENTS], y[MAX_ELEMENTS];
  for (i64 i = 0; i < region->elements; i++) {
    x[i] = i * i;
    y[i] = -i;
  }
  errno = EDOM;
  struct gpu_session *session = polyopt_v2_gpu_open(region->backend, region->image, region->flags);
  check_program_state_is_kept();
  if (!session)
    return 0;

  i64 bytes = region->elements * (i64)sizeof(i64);
  polyopt_v2_gpu_add_array(session, y, bytes);
  polyopt_v2_gpu_add_array(session, x, bytes);
  const i64 arguments[] = {region->elements, region->factor};
  for (i64 launch = 0; launch < region->launches; launch++)
    polyopt_v2_gpu_launch(session, 0, region->grid, arguments, 2);
  const i64 *result = polyopt_v2_gpu_download(session, 0);
  check_program_state_is_kept();

  i64 launches = region->grid[0] > 0 ? region->launches : 0;
  for (i64 i = 0; result && i < region->elements; i++)
    CHECK(result[i] == launches * region->factor * i * i - i);
  polyopt_v2_gpu_close(session);
  check_program_state_is_kept();
  return result != NULL;
}

static inline void *run_region_repeatedly(void *region) {
  for (int run = 0; run < RUNS_PER_THREAD; run++)
    CHECK(run_region(region));
  return NULL;
}

static inline void run_region_on_threads(const struct region *region) {
  pthread_t threads[THREADS];
  struct region regions[THREADS];
  for (int index = 0; index < THREADS; index++) {
    regions[index] = *region;
    regions[index].factor += index;
    CHECK(pthread_create(&threads[index], NULL, run_region_repeatedly, &regions[index]) == 0);
  }
  for (int index = 0; index < THREADS; index++)
    pthread_join(threads[index], NULL);
}

#endif
