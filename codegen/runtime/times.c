// Measures where a session's time goes, when POLYOPT_TIMES asks for it.
#include "backend.h"
#include "clock.h"

enum phase { PHASE_STARTUP, PHASE_TRANSFERS, PHASE_KERNELS, PHASE_COUNT };

enum direction { UPLOADED, DOWNLOADED, DIRECTION_COUNT };

struct kernel_times {
  i64 launches, nanoseconds;
};

struct times {
  _Bool waits_for_each_launch;
  enum phase phase;
  i64 lap_start;
  i64 nanoseconds[PHASE_COUNT], bytes[DIRECTION_COUNT];
  struct kernel_times kernels[];
};

static void start_timing(struct gpu_session *session) {
  const char *wish = getenv("POLYOPT_TIMES");
  _Bool for_each_kernel = wish && strcmp(wish, "kernels") == 0;
  if (!for_each_kernel && (!wish || strcmp(wish, "1") != 0))
    return;
  usize bytes = sizeof(struct times) + (usize)session->image->kernel_count * sizeof(struct kernel_times);
  session->times = allocated(calloc(1, bytes), &session->failure);
  if (!session->times)
    return;
  session->times->waits_for_each_launch = for_each_kernel;
  session->times->lap_start = nanoseconds_now();
}

// Charges the time since the last lap to the current phase, and returns it.
static i64 end_lap(struct times *times) {
  i64 now = nanoseconds_now();
  i64 lap = now > times->lap_start ? now - times->lap_start : 0; // the clock may have been set back
  times->nanoseconds[times->phase] += lap;
  times->lap_start = now;
  return lap;
}

// Work that is still queued belongs to the phase that ends.
static void enter_phase(struct gpu_session *session, enum phase phase) {
  struct times *times = session->times;
  if (!times || times->phase == phase)
    return;
  if (session->queue)
    session->backend->wait(session);
  end_lap(times);
  times->phase = phase;
}

static void count_bytes(struct gpu_session *session, enum direction direction, const struct array *array) {
  if (session->times)
    session->times->bytes[direction] += (i64)array->bytes;
}

static void count_launch(struct gpu_session *session, i64 kernel) {
  struct times *times = session->times;
  if (!times)
    return;
  times->kernels[kernel].launches++;
  if (times->waits_for_each_launch) {
    session->backend->wait(session);
    times->kernels[kernel].nanoseconds += end_lap(times);
  }
}

static void say_seconds(struct reason *line, const char *before, i64 nanoseconds) {
  say_number(line, before, nanoseconds / NANOSECONDS_PER_SECOND);
  for (i64 unit = NANOSECONDS_PER_SECOND / 10; unit > 0; unit /= 10)
    say_number(line, unit == NANOSECONDS_PER_SECOND / 10 ? "." : "", nanoseconds / unit % 10);
}

static void print_kernel_times(const char *name, const struct kernel_times *times) {
  struct reason line = {0};
  say(&line, "polyopt: kernel times: ");
  say(&line, name);
  say_number(&line, " launches=", times->launches);
  say_seconds(&line, " seconds=", times->nanoseconds);
  print_line(&line);
}

static void print_device(const struct device *device) {
  struct reason line = {0};
  say(&line, "polyopt: device: ");
  say(&line, device->name);
  print_line(&line);
}

static void print_times(const struct gpu_session *session) {
  const struct times *times = session->times;
  if (times->waits_for_each_launch)
    print_device(session->module->device);
  i64 launches = 0;
  for (i64 kernel = 0; kernel < session->image->kernel_count; kernel++) {
    launches += times->kernels[kernel].launches;
    if (times->waits_for_each_launch)
      print_kernel_times(session->image->kernels[kernel].name, &times->kernels[kernel]);
  }
  struct reason line = {0};
  say(&line, "polyopt: times: ");
  say(&line, session->backend->name);
  say_seconds(&line, " startup=", times->nanoseconds[PHASE_STARTUP]);
  say_seconds(&line, " transfers=", times->nanoseconds[PHASE_TRANSFERS]);
  say_seconds(&line, " kernels=", times->nanoseconds[PHASE_KERNELS]);
  say_number(&line, " launches=", launches);
  say_number(&line, " uploaded=", times->bytes[UPLOADED]);
  say_number(&line, " downloaded=", times->bytes[DOWNLOADED]);
  print_line(&line);
}

static void finish_timing(struct gpu_session *session) {
  if (session->times && !failed(&session->failure)) {
    end_lap(session->times);
    print_times(session);
  }
  free(session->times);
}
