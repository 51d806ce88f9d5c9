// Sessions. This is the launcher's one translation unit; it is linked into users' modules as bitcode, where
// its `polyopt_v` names are shared by all of them and everything else stays private.
//
// A session stays on the thread that opened it, and all sessions of an image ask the same of a device.
#include "gpu.h"
#include "huge_pages.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "cuda.c"
#include "hip.c"
#include "kept_arrays.c"
#include "loader.c"
#include "opencl.c"
#include "times.c"
// NOLINTEND(bugprone-suspicious-include)

static const struct backend *const backends[BACKEND_COUNT] = {
    [BACKEND_CUDA] = &cuda_backend, [BACKEND_OPENCL] = &opencl_backend, [BACKEND_HIP] = &hip_backend};

static void end_session(struct gpu_session *session) {
  enter_phase(session, PHASE_TRANSFERS);
  if (failed(&session->failure))
    print_note(session->flags, session->backend->name, &session->failure);
  if (session->queue) {
    session->backend->wait(session);
    keep_or_free_arrays(session);
  }
  session->backend->end(session);
  free(session->arrays);
  finish_timing(session);
}

static struct gpu_session *open_session(i64 backend, struct gpu_image *image, i64 flags) {
  struct gpu_session draft = {.backend = backends[backend], .image = image, .flags = flags};
  start_timing(&draft);
  if (!failed(&draft.failure))
    find_module(&draft, backend, image);
  if (!failed(&draft.failure) && (flags & SESSION_FAST_DOUBLE) && draft.module->device->has_slow_doubles)
    fail(&draft.failure, "the device's doubles are too slow to pay at this size");
  if (!failed(&draft.failure))
    draft.backend->begin(&draft);
  enter_phase(&draft, PHASE_TRANSFERS);
  struct gpu_session *session = failed(&draft.failure) ? NULL : allocated(malloc(sizeof draft), &draft.failure);
  if (session)
    *session = draft;
  else
    end_session(&draft);
  return session;
}

static void upload(struct gpu_session *session, const struct array *array, const void *host) {
  enter_phase(session, PHASE_TRANSFERS);
  session->backend->upload(session, array, host);
  count_bytes(session, UPLOADED, array);
}

static void add_array(struct gpu_session *session, const void *host, i64 bytes) {
  if (bytes < 0) {
    say_number(&session->failure, "an array cannot have a size of ", bytes);
    return;
  }
  usize list_bytes = (usize)(session->array_count + 1) * sizeof(struct array);
  struct array *arrays = allocated(realloc(session->arrays, list_bytes), &session->failure);
  if (!arrays)
    return;
  session->arrays = arrays;
  struct array *array = &arrays[session->array_count++];
  // No driver makes an empty buffer.
  *array = take_kept_array(session->module->device, bytes ? (usize)bytes : 1);
  enter_phase(session, PHASE_TRANSFERS);
  if (!array->memory.cuda_like)
    session->backend->allocate(session, array);
  if (host && bytes)
    upload(session, array, host);
}

static _Bool is_within(const i64 *sizes, const i64 *limits) {
  _Bool fits = 1;
  for (i32 axis = 0; axis < DIMENSIONS; axis++)
    fits &= sizes[axis] >= 1 && sizes[axis] <= limits[axis];
  return fits;
}

static void say_sizes(struct reason *reason, const char *before, const i64 *sizes) {
  for (i32 axis = 0; axis < DIMENSIONS; axis++)
    say_number(reason, axis ? "x" : before, sizes[axis]);
}

static _Bool grid_fits(struct gpu_session *session, const i64 *grid) {
  const i64 *max_grid = session->module->device->max_grid;
  if (is_within(grid, max_grid))
    return 1;
  say_sizes(&session->failure, "a grid of ", grid);
  say_sizes(&session->failure, " blocks does not fit: the device takes at most ", max_grid);
  return 0;
}

static void launch_kernel(struct gpu_session *session, i64 kernel, const i64 *grid, const i64 *arguments,
                          i64 argument_count) {
  if (grid[0] <= 0 || grid[1] <= 0 || grid[2] <= 0 || !grid_fits(session, grid))
    return;
  struct launch launch = {.kernel = &session->module->kernels[kernel],
                          .grid = {(usize)grid[0], (usize)grid[1], (usize)grid[2]},
                          .threads = (usize)session->image->kernels[kernel].threads,
                          .arguments = arguments,
                          .argument_count = argument_count};
  enter_phase(session, PHASE_KERNELS);
  session->backend->launch(session, &launch);
  count_launch(session, kernel);
}

static void *host_copy(struct gpu_session *session, struct array *array) {
  if (!array->host_block) {
    i64 start = 0;
    array->host_block = allocated(allocate_aligned((i64)array->capacity, &start), &session->failure);
    array->host_copy = array->host_block ? array->host_block + start : NULL;
  }
  return array->host_copy;
}

static const void *download(struct gpu_session *session, struct array *array) {
  enter_phase(session, PHASE_TRANSFERS);
  if (host_copy(session, array))
    session->backend->download(session, array);
  count_bytes(session, DOWNLOADED, array);
  return failed(&session->failure) ? NULL : array->host_copy;
}

static _Bool is_alive(const struct gpu_session *session) { return session && !failed(&session->failure); }

#define KEEP_THREAD_STATE \
  struct thread_state thread_state __attribute__((cleanup(restore_thread_state))); \
  save_thread_state(&thread_state)

struct gpu_session *polyopt_v2_gpu_open(i64 backend, struct gpu_image *image, i64 flags) {
  KEEP_THREAD_STATE;
  return open_session(backend, image, flags);
}

void polyopt_v2_gpu_add_array(struct gpu_session *session, const void *host, i64 bytes) {
  KEEP_THREAD_STATE;
  if (is_alive(session))
    add_array(session, host, bytes);
}

void *polyopt_v2_gpu_host_copy(struct gpu_session *session, i64 array) {
  KEEP_THREAD_STATE;
  return is_alive(session) ? host_copy(session, &session->arrays[array]) : NULL;
}

void polyopt_v2_gpu_upload(struct gpu_session *session, i64 array) {
  KEEP_THREAD_STATE;
  if (is_alive(session))
    upload(session, &session->arrays[array], session->arrays[array].host_copy);
}

void polyopt_v2_gpu_launch(struct gpu_session *session, i64 kernel, const i64 *grid, const i64 *arguments,
                           i64 argument_count) {
  KEEP_THREAD_STATE;
  if (is_alive(session))
    launch_kernel(session, kernel, grid, arguments, argument_count);
}

const void *polyopt_v2_gpu_download(struct gpu_session *session, i64 array) {
  KEEP_THREAD_STATE;
  return is_alive(session) ? download(session, &session->arrays[array]) : NULL;
}

void polyopt_v2_gpu_close(struct gpu_session *session) {
  KEEP_THREAD_STATE;
  if (session)
    end_session(session);
  free(session);
}
