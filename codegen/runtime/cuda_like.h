// What the CUDA and HIP back ends share. HIP's module API takes the same arguments as CUDA's driver API, under
// other names; the two differ in how a thread chooses its device.
#ifndef POLYOPT_CUDA_LIKE_H
#define POLYOPT_CUDA_LIKE_H

#include "backend.h"

// These values are the same in cuda.h and in HIP's headers.
enum { FUNCTION_MAX_THREADS_PER_BLOCK = 0, STREAM_NON_BLOCKING = 1, CAPTURE_MODE_RELAXED = 2 };

#define DRIVER_FUNCTION(...) \
  struct { \
    const char *name; \
    i32 (*call)(__VA_ARGS__); \
  }

struct cuda_like {
  DRIVER_FUNCTION(u32 flags) initialize;
  DRIVER_FUNCTION(i32 *count) count_devices;
  DRIVER_FUNCTION(i32 *device, i32 ordinal) get_device;
  DRIVER_FUNCTION(char *name, i32 capacity, i32 device) get_device_name;
  DRIVER_FUNCTION(i32 *value, i32 attribute, i32 device) get_device_attribute;
  DRIVER_FUNCTION(i32 *mode) exchange_capture_mode;
  DRIVER_FUNCTION(void **module, const void *image) load_module;
  DRIVER_FUNCTION(void *module) unload_module;
  DRIVER_FUNCTION(void **function, void *module, const char *name) get_function;
  DRIVER_FUNCTION(i32 *value, i32 attribute, void *function) get_function_attribute;
  DRIVER_FUNCTION(void **stream, u32 flags) create_stream;
  DRIVER_FUNCTION(void *stream) wait;
  DRIVER_FUNCTION(void *stream) destroy_stream;
  DRIVER_FUNCTION(u64 *memory, usize bytes) allocate;
  DRIVER_FUNCTION(u64 memory) free;
  DRIVER_FUNCTION(u64 to, const void *from, usize bytes, void *stream) upload;
  DRIVER_FUNCTION(void *to, u64 from, usize bytes, void *stream) download;
  DRIVER_FUNCTION(void *function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x, u32 block_y, u32 block_z,
                  u32 shared_bytes, void *stream, const void **parameters, void **extra)
  launch;

  // Called once for each error that is reported. Returns its name, or null.
  const char *(*take_error)(i32 error);
  // Makes the device the calling thread's. If that succeeds, `leave` must follow, with the same `previous`.
  _Bool (*enter)(struct device *device, i32 *previous, struct reason *failure);
  void (*leave)(struct device *device, i32 previous);
};

#define FIND_DRIVER_FUNCTION(function, symbol) \
  ((function).name = #symbol, (function).call = find_function(driver, library, #symbol))

static inline _Bool cuda_like_succeeded(const struct cuda_like *api, struct reason *failure, const char *function,
                                        i32 result) {
  if (result == 0)
    return 1;
  const char *name = api->take_error(result);
  say(failure, function);
  if (name) {
    say(failure, " failed with ");
    say(failure, name);
  } else {
    say_number(failure, " failed with error ", result);
  }
  return 0;
}

// Makes the call unless something has failed already, and tells whether all is still well.
#define CALL_DRIVER(api, failure, function, ...) \
  (!failed(failure) && cuda_like_succeeded(api, failure, (function).name, (function).call(__VA_ARGS__)))

#define CALL_IN_SESSION(session, function, ...) \
  CALL_DRIVER((session)->module->device->api, &(session)->failure, (session)->module->device->api->function, \
              __VA_ARGS__)

// The program may be capturing a graph on any thread, which forbids all threads to allocate unless they say otherwise.
static inline _Bool cuda_like_enter(struct device *device, struct thread_choices *previous, struct reason *failure) {
  const struct cuda_like *api = device->api;
  previous->capture_mode = CAPTURE_MODE_RELAXED;
  if (!CALL_DRIVER(api, failure, api->exchange_capture_mode, &previous->capture_mode))
    return 0;
  if (api->enter(device, &previous->device, failure))
    return 1;
  api->exchange_capture_mode.call(&previous->capture_mode);
  return 0;
}

static inline void cuda_like_leave(struct device *device, struct thread_choices previous) {
  device->api->leave(device, previous.device);
  device->api->exchange_capture_mode.call(&previous.capture_mode);
}

static inline void cuda_like_list_devices(const struct cuda_like *api, struct driver *driver) {
  struct reason *failure = &driver->failure;
  i32 count = 0;
  if (!CALL_DRIVER(api, failure, api->initialize, 0) || !CALL_DRIVER(api, failure, api->count_devices, &count))
    return;
  for (i32 ordinal = 0; ordinal < count; ordinal++) {
    struct device *device = add_device(driver);
    if (!device || !CALL_DRIVER(api, failure, api->get_device, &device->handle.cuda_like, ordinal))
      return;
    device->api = api;
  }
}

static inline i64 cuda_like_attribute(const struct device *device, i32 attribute, struct reason *failure) {
  const struct cuda_like *api = device->api;
  i32 value = 0;
  return CALL_DRIVER(api, failure, api->get_device_attribute, &value, attribute, device->handle.cuda_like) ? value : 0;
}

// The numbers of attributes. Those for y and z follow that for x.
struct cuda_like_attributes {
  i32 max_block_x, max_grid_x, kernel_timeout;
};

static inline void cuda_like_describe(struct device *device, struct cuda_like_attributes attributes,
                                      struct reason *failure) {
  const struct cuda_like *api = device->api;
  (void)CALL_DRIVER(api, failure, api->get_device_name, device->name, DEVICE_NAME_CAPACITY, device->handle.cuda_like);
  device->max_threads = cuda_like_attribute(device, attributes.max_block_x, failure);
  for (i32 axis = 0; axis < DIMENSIONS; axis++)
    device->max_grid[axis] = cuda_like_attribute(device, attributes.max_grid_x + axis, failure);
  device->has_watchdog = cuda_like_attribute(device, attributes.kernel_timeout, failure) != 0;
  // Every NVIDIA and AMD GPU in use has as much.
  device->shared_bytes = 48 << 10;
}

// CUDA loads a kernel lazily, when it is first asked for. Asking here keeps that out of the launches.
static inline void cuda_like_find_kernels(struct module *module, const struct gpu_image *image,
                                          struct reason *failure) {
  const struct cuda_like *api = module->device->api;
  for (i64 index = 0; index < image->kernel_count; index++) {
    struct kernel *kernel = &module->kernels[index];
    i32 max_threads = 0;
    if (!CALL_DRIVER(api, failure, api->get_function, &kernel->handle, module->handle, image->kernels[index].name) ||
        !CALL_DRIVER(api, failure, api->get_function_attribute, &max_threads, FUNCTION_MAX_THREADS_PER_BLOCK,
                     kernel->handle))
      return;
    ensure_block_fits(&image->kernels[index], max_threads, module->device->shared_bytes, failure);
  }
}

static inline _Bool cuda_like_load(struct module *module, const struct gpu_image *image, const void *code,
                                   struct reason *failure) {
  const struct cuda_like *api = module->device->api;
  struct thread_choices previous;
  if (!cuda_like_enter(module->device, &previous, failure))
    return 0;
  if (CALL_DRIVER(api, failure, api->load_module, &module->handle, code)) {
    cuda_like_find_kernels(module, image, failure);
    if (failed(failure))
      api->unload_module.call(module->handle);
  }
  cuda_like_leave(module->device, previous);
  return !failed(failure);
}

// A stream of its own keeps the session apart from other threads' and from the program's work.
static inline void cuda_like_begin(struct gpu_session *session) {
  struct device *device = session->module->device;
  session->has_entered_device = cuda_like_enter(device, &session->previous, &session->failure);
  void *stream = NULL;
  if (CALL_IN_SESSION(session, create_stream, &stream, STREAM_NON_BLOCKING))
    session->queue = stream;
}

static inline void cuda_like_allocate(struct gpu_session *session, struct array *array) {
  u64 memory = 0;
  if (CALL_IN_SESSION(session, allocate, &memory, array->capacity))
    array->memory.cuda_like = memory;
}

static inline void cuda_like_upload(struct gpu_session *session, const struct array *array, const void *host) {
  (void)CALL_IN_SESSION(session, upload, array->memory.cuda_like, host, array->bytes, session->queue);
}

static inline void cuda_like_launch(struct gpu_session *session, const struct launch *launch) {
  const void *parameters[session->array_count + launch->argument_count + 1];
  for (i64 index = 0; index < session->array_count; index++)
    parameters[index] = &session->arrays[index].memory.cuda_like;
  for (i64 index = 0; index < launch->argument_count; index++)
    parameters[session->array_count + index] = &launch->arguments[index];
  const usize *grid = launch->grid;
  (void)CALL_IN_SESSION(session, launch, launch->kernel->handle, (u32)grid[0], (u32)grid[1], (u32)grid[2],
                        (u32)launch->threads, 1, 1, 0, session->queue, parameters, NULL);
}

static inline void cuda_like_wait(struct gpu_session *session) {
  if (failed(&session->failure))
    session->module->device->api->wait.call(session->queue);
  else
    (void)CALL_IN_SESSION(session, wait, session->queue);
}

static inline void cuda_like_download(struct gpu_session *session, const struct array *array) {
  if (CALL_IN_SESSION(session, download, array->host_copy, array->memory.cuda_like, array->bytes, session->queue))
    cuda_like_wait(session);
}

static inline void cuda_like_free(struct gpu_session *session, const struct array *array) {
  session->module->device->api->free.call(array->memory.cuda_like);
}

static inline void cuda_like_end(struct gpu_session *session) {
  if (session->queue)
    session->module->device->api->destroy_stream.call(session->queue);
  if (session->has_entered_device)
    cuda_like_leave(session->module->device, session->previous);
}

#define CUDA_LIKE_OPERATIONS \
  .begin = cuda_like_begin, .allocate = cuda_like_allocate, .upload = cuda_like_upload, .launch = cuda_like_launch, \
  .wait = cuda_like_wait, .download = cuda_like_download, .free = cuda_like_free, .end = cuda_like_end

#endif
