// The back end for CUDA's driver API.
#include "backend.h"

// Values from cuda.h.
enum {
  CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2,
  CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
  CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
  CU_STREAM_NON_BLOCKING = 1,
};

enum { OLDEST_COMPUTE_CAPABILITY = 7 };

struct cuda_functions {
  i32 (*cuGetErrorName)(i32 error, const char **name);
  i32 (*cuInit)(u32 flags);
  i32 (*cuDeviceGetCount)(i32 *count);
  i32 (*cuDeviceGet)(i32 *device, i32 ordinal);
  i32 (*cuDeviceGetName)(char *name, i32 capacity, i32 device);
  i32 (*cuDeviceGetAttribute)(i32 *value, i32 attribute, i32 device);
  i32 (*cuDevicePrimaryCtxRetain)(void **context, i32 device);
  i32 (*cuCtxPushCurrent_v2)(void *context);
  i32 (*cuCtxPopCurrent_v2)(void **context);
  i32 (*cuModuleLoadData)(void **module, const void *image);
  i32 (*cuModuleUnload)(void *module);
  i32 (*cuModuleGetFunction)(void **function, void *module, const char *name);
  i32 (*cuFuncGetAttribute)(i32 *value, i32 attribute, void *function);
  i32 (*cuStreamCreate)(void **stream, u32 flags);
  i32 (*cuStreamSynchronize)(void *stream);
  i32 (*cuStreamDestroy_v2)(void *stream);
  i32 (*cuMemAlloc_v2)(u64 *memory, usize bytes);
  i32 (*cuMemFree_v2)(u64 memory);
  i32 (*cuMemcpyHtoDAsync_v2)(u64 to, const void *from, usize bytes, void *stream);
  i32 (*cuMemcpyDtoHAsync_v2)(void *to, u64 from, usize bytes, void *stream);
  i32 (*cuLaunchKernel)(void *function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x, u32 block_y, u32 block_z,
                        u32 shared_bytes, void *stream, const void **parameters, void **extra);
} polyopt_v1_cuda;

static _Bool cuda_succeeded(struct reason *failure, const char *function, i32 result) {
  if (result != 0 && !failed(failure)) {
    say(failure, function);
    const char *name = NULL;
    if (polyopt_v1_cuda.cuGetErrorName(result, &name) == 0) {
      say(failure, " failed with ");
      say(failure, name);
    } else {
      say_number(failure, " failed with error ", result);
    }
  }
  return result == 0;
}

// Makes the call unless something has failed already, and tells whether all is still well.
#define CUDA(failure, function, ...) \
  (!failed(failure) && cuda_succeeded(failure, #function, polyopt_v1_cuda.function(__VA_ARGS__)))

static void cuda_start(struct driver *driver, void *library) {
#define FIND(name) polyopt_v1_cuda.name = find_function(driver, library, #name)
  FIND(cuGetErrorName);
  FIND(cuInit);
  FIND(cuDeviceGetCount);
  FIND(cuDeviceGet);
  FIND(cuDeviceGetName);
  FIND(cuDeviceGetAttribute);
  FIND(cuDevicePrimaryCtxRetain);
  FIND(cuCtxPushCurrent_v2);
  FIND(cuCtxPopCurrent_v2);
  FIND(cuModuleLoadData);
  FIND(cuModuleUnload);
  FIND(cuModuleGetFunction);
  FIND(cuFuncGetAttribute);
  FIND(cuStreamCreate);
  FIND(cuStreamSynchronize);
  FIND(cuStreamDestroy_v2);
  FIND(cuMemAlloc_v2);
  FIND(cuMemFree_v2);
  FIND(cuMemcpyHtoDAsync_v2);
  FIND(cuMemcpyDtoHAsync_v2);
  FIND(cuLaunchKernel);
#undef FIND

  struct reason *failure = &driver->failure;
  i32 count = 0;
  if (!CUDA(failure, cuInit, 0) || !CUDA(failure, cuDeviceGetCount, &count))
    return;
  for (i32 ordinal = 0; ordinal < count; ordinal++) {
    struct device *device = add_device(driver);
    if (!device || !CUDA(failure, cuDeviceGet, &device->handle.cuda, ordinal))
      return;
  }
}

static i64 cuda_attribute(const struct device *device, i32 attribute, struct reason *failure) {
  i32 value = 0;
  return CUDA(failure, cuDeviceGetAttribute, &value, attribute, device->handle.cuda) ? value : 0;
}

// Every CUDA device is a real GPU with doubles, and PTX itself asks for exact floats, so all flags are met.
static void cuda_inspect(struct device *device, i64 flags, struct reason *failure) {
  (void)flags;
  // Sessions of other images read the limits, so they are written only before the first use.
  if (device->context || !CUDA(failure, cuDeviceGetName, device->name, DEVICE_NAME_CAPACITY, device->handle.cuda))
    return;
  for (i32 axis = 0; axis < DIMENSIONS; axis++) {
    device->max_block[axis] = cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis, failure);
    device->max_grid[axis] = cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis, failure);
  }
  if (cuda_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, failure) < OLDEST_COMPUTE_CAPABILITY)
    fail(failure, "it is older than sm_70");
}

static void cuda_pop_context(void) {
  void *popped;
  polyopt_v1_cuda.cuCtxPopCurrent_v2(&popped);
}

// CUDA loads a kernel lazily, when it is first asked for. Asking here keeps that out of the launches.
static void cuda_find_kernels(struct module *module, const struct gpu_image *image, struct reason *failure) {
  for (i64 index = 0; index < image->kernel_count; index++) {
    struct kernel *kernel = &module->kernels[index];
    i32 max_threads = 0;
    if (!CUDA(failure, cuModuleGetFunction, &kernel->handle, module->handle, image->kernel_names[index]) ||
        !CUDA(failure, cuFuncGetAttribute, &max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel->handle))
      return;
    kernel->max_threads = max_threads;
  }
}

// The primary context is the one that a program using CUDA's runtime has already paid for.
static void cuda_load(struct module *module, const struct gpu_image *image, i64 flags, struct reason *failure) {
  (void)flags;
  struct device *device = module->device;
  void *context = NULL;
  if (!device->context && CUDA(failure, cuDevicePrimaryCtxRetain, &context, device->handle.cuda))
    device->context = context;
  if (!CUDA(failure, cuCtxPushCurrent_v2, device->context))
    return;
  if (CUDA(failure, cuModuleLoadData, &module->handle, image->code)) {
    cuda_find_kernels(module, image, failure);
    if (failed(failure))
      polyopt_v1_cuda.cuModuleUnload(module->handle);
  }
  cuda_pop_context();
}

// A stream of its own keeps the session apart from other threads' and from the program's work.
static void cuda_begin(struct gpu_session *session) {
  session->pushed_context = CUDA(&session->failure, cuCtxPushCurrent_v2, session->module->device->context);
  void *stream = NULL;
  if (CUDA(&session->failure, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING))
    session->queue = stream;
}

static void cuda_wait(struct gpu_session *session) {
  (void)CUDA(&session->failure, cuStreamSynchronize, session->queue);
}

static void cuda_allocate(struct gpu_session *session, struct array *array, const void *host) {
  u64 memory = 0;
  if (!CUDA(&session->failure, cuMemAlloc_v2, &memory, array->bytes))
    return;
  array->memory.cuda = memory;
  if (host && CUDA(&session->failure, cuMemcpyHtoDAsync_v2, memory, host, array->bytes, session->queue))
    cuda_wait(session);
}

static void cuda_launch(struct gpu_session *session, const struct launch *launch) {
  const void *parameters[session->array_count + launch->argument_count + 1];
  for (i64 index = 0; index < session->array_count; index++)
    parameters[index] = &session->arrays[index].memory.cuda;
  for (i64 index = 0; index < launch->argument_count; index++)
    parameters[session->array_count + index] = &launch->arguments[index];
  const usize *grid = launch->grid, *block = launch->block;
  (void)CUDA(&session->failure, cuLaunchKernel, launch->kernel->handle, (u32)grid[0], (u32)grid[1], (u32)grid[2],
             (u32)block[0], (u32)block[1], (u32)block[2], 0, session->queue, parameters, NULL);
}

static void cuda_download(struct gpu_session *session, const struct array *array) {
  if (CUDA(&session->failure, cuMemcpyDtoHAsync_v2, array->host_copy, array->memory.cuda, array->bytes, session->queue))
    cuda_wait(session);
}

static void cuda_end(struct gpu_session *session) {
  if (session->queue) {
    polyopt_v1_cuda.cuStreamSynchronize(session->queue);
    polyopt_v1_cuda.cuStreamDestroy_v2(session->queue);
  }
  for (i64 index = 0; index < session->array_count; index++)
    if (session->arrays[index].memory.cuda)
      polyopt_v1_cuda.cuMemFree_v2(session->arrays[index].memory.cuda);
  if (session->pushed_context)
    cuda_pop_context();
}

static const struct backend cuda_backend = {
    .name = "cuda",
    .library_name = polyopt_v1_cuda_library,
    .start = cuda_start,
    .inspect = cuda_inspect,
    .load = cuda_load,
    .begin = cuda_begin,
    .allocate = cuda_allocate,
    .launch = cuda_launch,
    .wait = cuda_wait,
    .download = cuda_download,
    .end = cuda_end,
};
