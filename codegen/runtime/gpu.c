// Sessions. This is the launcher's one translation unit; it is linked into users' modules as bitcode, where
// its `polyopt_v1_` names are shared by all of them and everything else stays private.
//
// A session stays on the thread that opened it, and all sessions of an image have the same flags.
#include "gpu.h"
#include "huge_pages.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "cuda.c"
#include "hip.c"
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
  session->backend->end(session);
  for (i64 index = 0; index < session->array_count; index++)
    free(session->arrays[index].host_block);
  free(session->arrays);
  finish_timing(session);
}

static struct gpu_session *open_session(i64 backend, struct gpu_image *image, i64 flags) {
  struct gpu_session draft = {.backend = backends[backend], .image = image, .flags = flags};
  start_timing(&draft);
  if (!failed(&draft.failure))
    find_module(&draft, backend, image);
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
  *array = (struct array){.bytes = bytes ? (usize)bytes : 1};
  enter_phase(session, PHASE_TRANSFERS);
  session->backend->allocate(session, array, bytes ? host : NULL);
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

static _Bool block_fits(struct gpu_session *session, i64 kernel, const i64 *block) {
  const i64 *max_block = session->module->device->max_block;
  i64 max_threads = session->module->kernels[kernel].max_threads;
  if (is_within(block, max_block) && block[0] * block[1] * block[2] <= max_threads)
    return 1;

  struct reason *failure = &session->failure;
  say_sizes(failure, "a block of ", block);
  say(failure, " threads does not fit: ");
  say(failure, session->image->kernel_names[kernel]);
  say_number(failure, " takes at most ", max_threads);
  say_sizes(failure, " threads, within ", max_block);
  return 0;
}

static void launch_kernel(struct gpu_session *session, i64 kernel, const i64 *shape, const i64 *arguments,
                          i64 argument_count) {
  const i64 *grid = shape, *block = shape + DIMENSIONS;
  if (grid[0] <= 0 || grid[1] <= 0 || grid[2] <= 0 || !grid_fits(session, grid) || !block_fits(session, kernel, block))
    return;
  struct launch launch = {
      .kernel = &session->module->kernels[kernel], .arguments = arguments, .argument_count = argument_count};
  for (i32 axis = 0; axis < DIMENSIONS; axis++) {
    launch.grid[axis] = (usize)grid[axis];
    launch.block[axis] = (usize)block[axis];
  }
  enter_phase(session, PHASE_KERNELS);
  session->backend->launch(session, &launch);
  count_launch(session, kernel);
}

static const void *download(struct gpu_session *session, struct array *array) {
  enter_phase(session, PHASE_TRANSFERS);
  if (!array->host_block) {
    i64 start = 0;
    array->host_block = allocated(allocate_aligned((i64)array->bytes, &start), &session->failure);
    if (!array->host_block)
      return NULL;
    array->host_copy = array->host_block + start;
  }
  session->backend->download(session, array);
  return failed(&session->failure) ? NULL : array->host_copy;
}

static _Bool is_alive(const struct gpu_session *session) { return session && !failed(&session->failure); }

#define KEEP_THREAD_STATE \
  struct thread_state thread_state __attribute__((cleanup(restore_thread_state))); \
  save_thread_state(&thread_state)

struct gpu_session *polyopt_v1_gpu_open(i64 backend, struct gpu_image *image, i64 flags) {
  KEEP_THREAD_STATE;
  return open_session(backend, image, flags);
}

void polyopt_v1_gpu_add_array(struct gpu_session *session, const void *host, i64 bytes) {
  KEEP_THREAD_STATE;
  if (is_alive(session))
    add_array(session, host, bytes);
}

void polyopt_v1_gpu_launch(struct gpu_session *session, i64 kernel, const i64 *shape, const i64 *arguments,
                           i64 argument_count) {
  KEEP_THREAD_STATE;
  if (is_alive(session))
    launch_kernel(session, kernel, shape, arguments, argument_count);
}

const void *polyopt_v1_gpu_download(struct gpu_session *session, i64 array) {
  KEEP_THREAD_STATE;
  return is_alive(session) ? download(session, &session->arrays[array]) : NULL;
}

void polyopt_v1_gpu_close(struct gpu_session *session) {
  KEEP_THREAD_STATE;
  if (session)
    end_session(session);
  free(session);
}
