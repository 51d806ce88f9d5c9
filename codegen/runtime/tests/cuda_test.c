// Drives the launcher through the stand-in for libcuda. The argument names the scenario; drivers start once
// in a process, so each needs a process of its own.
#include "fake_cuda.h"
#include "region.h"
#include <sys/wait.h>
#include <unistd.h>

static const char *const kernel_names[] = {FAKE_KERNEL_NAME};
static struct gpu_image image = {FAKE_PTX, sizeof FAKE_PTX, kernel_names, 1, NULL};
static struct region region = {BACKEND_CUDA, SESSION_TRACE, &image, MAX_ELEMENTS, 3, {4, 1, 1, 32, 2, 1}};

static int run(void) {
  int has_result = run_region(&region);
  CHECK(fake_cuda_is_in_own_context());
  CHECK(fake_cuda.live_buffers == 0 && fake_cuda.live_streams == 0);
  return has_result;
}

static int exit_status(pid_t child) {
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

enum { FAILED_ONE_CALL = 10, FAILED_NO_CALL };

static int run_with_failure_at(int call) {
  fake_cuda.failing_call = call;
  int has_result = run();
  if (!fake_cuda.failed_function) {
    CHECK(has_result);
    return FAILED_NO_CALL;
  }
  printf("%s: %s\n", fake_cuda.failed_function, has_result ? "result" : "null");
  // A module is kept exactly when it can be used again.
  CHECK(run() == fake_cuda.live_modules);
  return FAILED_ONE_CALL;
}

static void fail_each_call(void) {
  for (int call = 1, status = FAILED_ONE_CALL; status != FAILED_NO_CALL; call++) {
    pid_t child = fork();
    if (child == 0)
      exit(run_with_failure_at(call));
    status = exit_status(child);
    CHECK(status == FAILED_ONE_CALL || status == FAILED_NO_CALL);
  }
}

static void load_once(void) {
  CHECK(run() && run());
  CHECK(fake_cuda.module_loads == 1);
  static struct gpu_image second = {FAKE_PTX, sizeof FAKE_PTX, kernel_names, 1, NULL};
  region.image = &second;
  CHECK(run());
  CHECK(fake_cuda.module_loads == 2 && fake_cuda.initializations == 1);
}

static void slow(void) {
  fake_cuda.is_slow = 1;
  CHECK(run());
}

static void threads(void) {
  run_region_on_threads(&region);
  CHECK(fake_cuda.module_loads == 1 && fake_cuda.launches == 2 * THREADS * RUNS_PER_THREAD);
  CHECK(fake_cuda.live_buffers == 0 && fake_cuda.live_streams == 0);
}

static void shapes(void) {
  region.shape[0] = 0;
  CHECK(run() && fake_cuda.launches == 0);
  region.shape[0] = (i64)1 << 40;
  region.shape[1] = 2;
  CHECK(run() && fake_cuda.last_grid[0] == FAKE_MAX_GRID && fake_cuda.last_grid[1] == 2);
  region.elements = 0;
  CHECK(run());
}

static void large_blocks(void) {
  region.shape[4] = 32;
  CHECK(!run());
  region.shape[3] = region.shape[4] = 1;
  region.shape[5] = FAKE_MAX_BLOCK_Z + 1;
  CHECK(!run());
}

static void three_devices(void) {
  fake_cuda.device_count = 3;
  fake_cuda.old_device_count = 1;
  if (run())
    printf("device %d\n", fake_cuda.last_device);
}

static void no_device(void) {
  fake_cuda.device_count = 0;
  CHECK(!run());
  region.flags = 0;
  CHECK(!run());
  CHECK(fake_cuda.calls == 1);
}

static void forked(void) {
  CHECK(run());
  pid_t child = fork();
  if (child == 0)
    exit(run());
  CHECK(exit_status(child) == 0);
}

int main(int count, char **arguments) {
  static const struct {
    const char *name;
    void (*run)(void);
  } scenarios[] = {
      {"fail-each-call", fail_each_call},
      {"load-once", load_once},
      {"slow", slow},
      {"threads", threads},
      {"shapes", shapes},
      {"large-blocks", large_blocks},
      {"three-devices", three_devices},
      {"no-device", no_device},
      {"forked", forked},
  };
  CHECK(count == 2);
  set_program_state();
  fake_cuda_enter_own_context();
  for (size_t index = 0; index < sizeof scenarios / sizeof *scenarios; index++) {
    if (strcmp(scenarios[index].name, arguments[1]) == 0) {
      scenarios[index].run();
      return 0;
    }
  }
  CHECK(!"the scenario exists");
}
