// Drives the launcher through the stand-in for libcuda or libamdhip64. The argument names the scenario; drivers
// start once in a process, so each needs a process of its own.
#include "fake_driver.h"
#include "region.h"
#include <sys/wait.h>
#include <unistd.h>

static struct gpu_kernel kernel = {FAKE_KERNEL_NAME, 64, 0};
static struct gpu_image image = {fake_image, 0, &kernel, 1, NULL};
static struct region region = {0, SESSION_TRACE, &image, MAX_ELEMENTS, 3, 2, {4, 1, 1}};

static int run(void) {
  int has_result = run_region(&region);
  CHECK(fake_is_in_own_context());
  // CUDA's sentinel stays, and so do its arrays after a success.
  CHECK(fake_driver.live_streams == 0);
  CHECK(fake_driver.live_buffers <= (fake_backend == BACKEND_HIP ? 0 : has_result ? 5 : 3));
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

// Each failure needs a new process, and a mere fork would not take a driver that is loaded.
static void fail_each_call(void) {
  const char *failing = getenv("FAILING_CALL");
  if (failing)
    exit(run_with_failure_at((int)strtol(failing, NULL, 10)));
  for (int call = 1, status = FAILED_ONE_CALL; status != FAILED_NO_CALL; call++) {
    pid_t child = fork();
    if (child == 0) {
      char number[16];
      snprintf(number, sizeof number, "%d", call);
      setenv("FAILING_CALL", number, 1);
      _Exit(execl("/proc/self/exe", "test", "fail-each-call", NULL));
    }
    status = exit_status(child);
    CHECK(status == FAILED_ONE_CALL || status == FAILED_NO_CALL);
  }
}

static void load_once(void) {
  CHECK(run() && run());
  CHECK(fake_driver.module_loads == 1);
  static struct gpu_image second;
  second = (struct gpu_image){fake_image, image.bytes, &kernel, 1, NULL};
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
  CHECK(fake_driver.live_buffers <= 1 + 2 * THREADS && fake_driver.live_streams == 0);
}

static void shapes(void) {
  region.grid[0] = 0;
  CHECK(run() && fake_driver.launches == 0);
  region.grid[0] = region.grid[2] = 65535;
  region.grid[1] = 2;
  CHECK(run());
  printf("%ux%ux%u\n", fake_driver.last_grid[0], fake_driver.last_grid[1], fake_driver.last_grid[2]);
  region.elements = 0;
  CHECK(run());
}

static void large_grids(void) {
  const i64 too_many[] = {(i64)1 << 32, 65536, 65536};
  for (int axis = 0; axis < 3; axis++) {
    region.grid[axis] = too_many[axis];
    CHECK(!run() && fake_driver.launches == 0);
    region.grid[axis] = 1;
  }
}

static void large_blocks(void) {
  kernel.threads = 1024;
  CHECK(!run() && fake_driver.launches == 0 && fake_driver.live_modules == 0);
}

static void allocate_once(void) {
  CHECK(run());
  int allocations = fake_driver.allocations;
  region.elements -= 7;
  CHECK(run() && fake_driver.allocations == allocations);
  region.elements = 3;
  CHECK(run() && fake_driver.allocations == allocations + 2);
}

static void reset(void) {
  CHECK(run());
  fake_reset_device();
  CHECK(run() && run() && fake_driver.module_loads == 2);
}

static void capturing(void) {
  fake_driver.is_capturing = 1;
  CHECK(run() && run());
}

static void talkative(void) {
  fake_driver.is_talkative = 1;
  region.flags = 0;
  CHECK(run());
  fputs("the program's own\n", stderr);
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

static void display(void) {
  fake_driver.is_for_display = 1;
  region.flags |= SESSION_REAL_GPU;
  three_devices();
}

static void slow_doubles(void) {
  fake_driver.is_for_display = 1;
  CHECK(run());
  region.flags |= SESSION_FAST_DOUBLE;
  CHECK(!run());
}

static void no_device(void) {
  fake_driver.device_count = 0;
  CHECK(!run());
  int calls = fake_driver.calls;
  region.flags = 0;
  CHECK(!run());
  CHECK(fake_driver.calls == calls);
}

// The driver is loaded, but not by this launcher.
static void forked_before_first_use(void) {
  pid_t child = fork();
  if (child == 0)
    exit(run());
  CHECK(exit_status(child) == 0);
}

static void forked(void) {
  CHECK(run());
  forked_before_first_use();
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
      {"forked-before-first-use", forked_before_first_use},
      {"allocate-once", allocate_once},
      {"reset", reset},
      {"capturing", capturing},
      {"talkative", talkative},
      {"display", display},
      {"slow-doubles", slow_doubles},
  };
  CHECK(count == 2);
  region.backend = fake_backend;
  image.bytes = (i64)strlen(fake_image) + 1;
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
