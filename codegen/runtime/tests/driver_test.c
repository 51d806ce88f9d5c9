// Drives the launcher through the stand-in for libcuda or libamdhip64. The argument names the scenario; drivers
// start once in a process, so each needs a process of its own.
#include "fake_driver.h"
#include "region.h"
#include <sys/wait.h>
#include <unistd.h>

static const char *const kernel_names[] = {FAKE_KERNEL_NAME};
static struct gpu_image image = {fake_image, 0, kernel_names, 1, NULL};
static struct region region = {0, SESSION_TRACE, &image, MAX_ELEMENTS, 3, 2, {4, 1, 1, 32, 2, 1}};

static int run(void) {
  int has_result = run_region(&region);
  CHECK(fake_is_in_own_context());
  CHECK(fake_driver.live_buffers == 0 && fake_driver.live_streams == 0);
  return has_result;
}

static int exit_status(pid_t child) {
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

enum { FAILED_ONE_CALL = 10, FAILED_NO_CALL };

static int run_with_failure_at(int call) {
  fake_driver.failing_call = call;
  int has_result = run();
  if (!fake_driver.failed_function) {
    CHECK(has_result);
    return FAILED_NO_CALL;
  }
  printf("%s: %s\n", fake_driver.failed_function, has_result ? "result" : "null");
  CHECK(has_result || !fake_has_last_error());
  // A module is kept exactly when it can be used again.
  CHECK(run() == fake_driver.live_modules);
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
  CHECK(fake_driver.module_loads == 1);
  static struct gpu_image second = {fake_image, 0, kernel_names, 1, NULL};
  region.image = &second;
  CHECK(run());
  CHECK(fake_driver.module_loads == 2 && fake_driver.initializations == 1);
}

static void slow(void) {
  fake_driver.is_slow = 1;
  CHECK(run());
}

static void threads(void) {
  run_region_on_threads(&region);
  CHECK(fake_driver.module_loads == 1 && fake_driver.launches == 2 * THREADS * RUNS_PER_THREAD);
  CHECK(fake_driver.live_buffers == 0 && fake_driver.live_streams == 0);
}

static void shapes(void) {
  region.shape[0] = 0;
  CHECK(run() && fake_driver.launches == 0);
  region.shape[0] = region.shape[2] = 65535;
  region.shape[1] = 2;
  CHECK(run());
  printf("%ux%ux%u\n", fake_driver.last_grid[0], fake_driver.last_grid[1], fake_driver.last_grid[2]);
  region.elements = 0;
  CHECK(run());
}

static void large_grids(void) {
  const i64 too_many[] = {(i64)1 << 32, 65536, 65536};
  for (int axis = 0; axis < 3; axis++) {
    region.shape[axis] = too_many[axis];
    CHECK(!run() && fake_driver.launches == 0);
    region.shape[axis] = 1;
  }
}

static void large_blocks(void) {
  region.shape[4] = 32;
  CHECK(!run());
  region.shape[3] = region.shape[4] = 1;
  region.shape[5] = FAKE_MAX_BLOCK_Z + 1;
  CHECK(!run());
}

static void three_devices(void) {
  fake_driver.device_count = 3;
  if (run())
    printf("device %d\n", fake_driver.last_device);
}

static void old(void) {
  fake_driver.is_old = 1;
  three_devices();
}

static void no_device(void) {
  fake_driver.device_count = 0;
  CHECK(!run());
  int calls = fake_driver.calls;
  region.flags = 0;
  CHECK(!run());
  CHECK(fake_driver.calls == calls);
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
      {"large-grids", large_grids},
      {"large-blocks", large_blocks},
      {"three-devices", three_devices},
      {"old", old},
      {"no-device", no_device},
      {"forked", forked},
  };
  CHECK(count == 2);
  region.backend = fake_backend;
  set_program_state();
  fake_enter_own_context();
  for (size_t index = 0; index < sizeof scenarios / sizeof *scenarios; index++) {
    if (strcmp(scenarios[index].name, arguments[1]) == 0) {
      scenarios[index].run();
      return 0;
    }
  }
  CHECK(!"the scenario exists");
}
