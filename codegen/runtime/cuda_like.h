// What the CUDA and HIP back ends share. HIP's module API takes the same arguments as CUDA's driver API, under
// other names; the two differ in how a thread chooses its device.
#ifndef POLYOPT_CUDA_LIKE_H
#define POLYOPT_CUDA_LIKE_H

#include "backend.h"

// These values are the same in cuda.h and in HIP's headers.
enum { FUNCTION_MAX_THREADS_PER_BLOCK = 0, STREAM_NON_BLOCKING = 1 };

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
  void (*leave)(i32 previous);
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

// The attributes for y and z follow those for x.
static inline void cuda_like_describe(struct device *device, i32 max_block_x, i32 max_grid_x, struct reason *failure) {
  const struct cuda_like *api = device->api;
  (void)CALL_DRIVER(api, failure, api->get_device_name, device->name, DEVICE_NAME_CAPACITY, device->handle.cuda_like);
  for (i32 axis = 0; axis < DIMENSIONS; axis++) {
    device->max_block[axis] = cuda_like_attribute(device, max_block_x + axis, failure);
    device->max_grid[axis] = cuda_like_attribute(device, max_grid_x + axis, failure);
  }
}

// CUDA loads a kernel lazily, when it is first asked for. Asking here keeps that out of the launches.
static inline void cuda_like_find_kernels(struct module *module, const struct gpu_image *image,
                                          struct reason *failure) {
  const struct cuda_like *api = module->device->api;
  for (i64 index = 0; index < image->kernel_count; index++) {
    struct kernel *kernel = &module->kernels[index];
    i32 max_threads = 0;
    if (!CALL_DRIVER(api, failure, api->get_function, &kernel->handle, module->handle, image->kernel_names[index]) ||
        !CALL_DRIVER(api, failure, api->get_function_attribute, &max_threads, FUNCTION_MAX_THREADS_PER_BLOCK,
                     kernel->handle))
      return;
    kernel->max_threads = max_threads;
  }
}

// Every such device is a real GPU with doubles, and the code itself asks for exact floats, so all flags are met.
static inline void cuda_like_load(struct module *module, const struct gpu_image *image, i64 flags,
                                  struct reason *failure) {
  (void)flags;
  const struct cuda_like *api = module->device->api;
  i32 previous = 0;
  if (!api->enter(module->device, &previous, failure))
    return;
  if (CALL_DRIVER(api, failure, api->load_module, &module->handle, image->code)) {
    cuda_like_find_kernels(module, image, failure);
    if (failed(failure))
      api->unload_module.call(module->handle);
  }
  api->leave(previous);
}

// A stream of its own keeps the session apart from other threads' and from the program's work.
static inline void cuda_like_begin(struct gpu_session *session) {
  struct device *device = session->module->device;
  session->has_entered_device = device->api->enter(device, &session->previous_device, &session->failure);
  void *stream = NULL;
  if (CALL_IN_SESSION(session, create_stream, &stream, STREAM_NON_BLOCKING))
    session->queue = stream;
}

static inline void cuda_like_allocate(struct gpu_session *session, struct array *array, const void *host) {
  u64 memory = 0;
  if (!CALL_IN_SESSION(session, allocate, &memory, array->bytes))
    return;
  array->memory.cuda_like = memory;
  if (host)
    (void)CALL_IN_SESSION(session, upload, memory, host, array->bytes, session->queue);
}

static inline void cuda_like_launch(struct gpu_session *session, const struct launch *launch) {
  const void *parameters[session->array_count + launch->argument_count + 1];
  for (i64 index = 0; index < session->array_count; index++)
    parameters[index] = &session->arrays[index].memory.cuda_like;
  for (i64 index = 0; index < launch->argument_count; index++)
    parameters[session->array_count + index] = &launch->arguments[index];
  const usize *grid = launch->grid, *block = launch->block;
  (void)CALL_IN_SESSION(session, launch, launch->kernel->handle, (u32)grid[0], (u32)grid[1], (u32)grid[2],
                        (u32)block[0], (u32)block[1], (u32)block[2], 0, session->queue, parameters, NULL);
}

static inline void cuda_like_wait(struct gpu_session *session) { (void)CALL_IN_SESSION(session, wait, session->queue); }

static inline void cuda_like_download(struct gpu_session *session, const struct array *array) {
  if (CALL_IN_SESSION(session, download, array->host_copy, array->memory.cuda_like, array->bytes, session->queue))
    cuda_like_wait(session);
}

static inline void cuda_like_end(struct gpu_session *session) {
  if (!session->has_entered_device)
    return;
  const struct cuda_like *api = session->module->device->api;
  if (session->queue) {
    api->wait.call(session->queue);
    api->destroy_stream.call(session->queue);
  }
  for (i64 index = 0; index < session->array_count; index++)
    if (session->arrays[index].memory.cuda_like)
      api->free.call(session->arrays[index].memory.cuda_like);
  api->leave(session->previous_device);
}

#define CUDA_LIKE_OPERATIONS \
  .load = cuda_like_load, .begin = cuda_like_begin, .allocate = cuda_like_allocate, .launch = cuda_like_launch, \
  .wait = cuda_like_wait, .download = cuda_like_download, .end = cuda_like_end

#endif
