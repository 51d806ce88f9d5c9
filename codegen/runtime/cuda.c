// The back end for CUDA's driver API.
#include "cuda_like.h"

// Values from cuda.h.
enum {
  CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2,
  CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,
  CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT = 17,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
  CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO = 87,
  CU_POINTER_ATTRIBUTE_BUFFER_ID = 7,
};

enum { OLDEST_COMPUTE_CAPABILITY = 7, FLOATS_PER_FAST_DOUBLE = 4 };

struct cuda_functions {
  struct cuda_like api;
  DRIVER_FUNCTION(i32 error, const char **name) get_error_name;
  DRIVER_FUNCTION(void **context, i32 device) retain_primary_context;
  DRIVER_FUNCTION(i32 device) release_primary_context;
  DRIVER_FUNCTION(void *value, i32 attribute, u64 memory) get_pointer_attribute;
  DRIVER_FUNCTION(void *context) push_context;
  DRIVER_FUNCTION(void **context) pop_context;
} polyopt_v2_cuda;

static const char *cuda_take_error(i32 error) {
  const char *name = NULL;
  return polyopt_v2_cuda.get_error_name.call(error, &name) == 0 ? name : NULL;
}

// The primary context is the one that a program using CUDA's runtime has already paid for. Retaining it also brings it
// back after a reset.
static _Bool cuda_enter(struct device *device, i32 *previous, struct reason *failure) {
  *previous = 0; // the driver keeps a stack of contexts
  const struct cuda_functions *cuda = &polyopt_v2_cuda;
  void *context = NULL;
  if (!CALL_DRIVER(&cuda->api, failure, cuda->retain_primary_context, &context, device->handle.cuda_like))
    return 0;
  if (CALL_DRIVER(&cuda->api, failure, cuda->push_context, context))
    return 1;
  cuda->release_primary_context.call(device->handle.cuda_like);
  return 0;
}

static void cuda_leave(struct device *device, i32 previous) {
  (void)previous;
  void *popped;
  polyopt_v2_cuda.pop_context.call(&popped);
  polyopt_v2_cuda.release_primary_context.call(device->handle.cuda_like);
}

// With a reference that keeps the context alive between sessions.
static void cuda_plant_sentinel(struct device *device, struct reason *failure) {
  const struct cuda_functions *cuda = &polyopt_v2_cuda;
  u64 memory = 0;
  void *context = NULL;
  if (!CALL_DRIVER(&cuda->api, failure, cuda->api.allocate, &memory, 1))
    return;
  if (CALL_DRIVER(&cuda->api, failure, cuda->get_pointer_attribute, &device->sentinel_id,
                  CU_POINTER_ATTRIBUTE_BUFFER_ID, memory) &&
      CALL_DRIVER(&cuda->api, failure, cuda->retain_primary_context, &context, device->handle.cuda_like))
    device->sentinel = memory;
  else
    cuda->api.free.call(memory);
}

// The context keeps its handle through `cudaDeviceReset`, and addresses come again, but no buffer's ID does.
static _Bool cuda_was_reset(struct device *device, struct reason *failure) {
  struct thread_choices previous;
  if (!cuda_like_enter(device, &previous, failure))
    return 0;
  u64 id = 0;
  _Bool is_gone =
      device->sentinel &&
      (polyopt_v2_cuda.get_pointer_attribute.call(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, device->sentinel) != 0 ||
       id != device->sentinel_id);
  if (is_gone)
    device->sentinel = 0;
  if (!device->sentinel)
    cuda_plant_sentinel(device, failure);
  cuda_like_leave(device, previous);
  return is_gone;
}

// Every such device is a real GPU with doubles, and the code itself asks for exact floats, so all flags are met.
static void cuda_load(struct module *module, const struct gpu_image *image, i64 flags, struct reason *failure) {
  (void)flags;
  cuda_like_load(module, image, image->code, failure);
}

static void cuda_start(struct driver *driver, void *library) {
  struct cuda_functions *cuda = &polyopt_v2_cuda;
  struct cuda_like *api = &cuda->api;
  *api = (struct cuda_like){.take_error = cuda_take_error, .enter = cuda_enter, .leave = cuda_leave};
  FIND_DRIVER_FUNCTION(api->initialize, cuInit);
  FIND_DRIVER_FUNCTION(api->count_devices, cuDeviceGetCount);
  FIND_DRIVER_FUNCTION(api->get_device, cuDeviceGet);
  FIND_DRIVER_FUNCTION(api->get_device_name, cuDeviceGetName);
  FIND_DRIVER_FUNCTION(api->get_device_attribute, cuDeviceGetAttribute);
  FIND_DRIVER_FUNCTION(api->exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  FIND_DRIVER_FUNCTION(api->load_module, cuModuleLoadData);
  FIND_DRIVER_FUNCTION(api->unload_module, cuModuleUnload);
  FIND_DRIVER_FUNCTION(api->get_function, cuModuleGetFunction);
  FIND_DRIVER_FUNCTION(api->get_function_attribute, cuFuncGetAttribute);
  FIND_DRIVER_FUNCTION(api->create_stream, cuStreamCreate);
  FIND_DRIVER_FUNCTION(api->wait, cuStreamSynchronize);
  FIND_DRIVER_FUNCTION(api->destroy_stream, cuStreamDestroy_v2);
  FIND_DRIVER_FUNCTION(api->allocate, cuMemAlloc_v2);
  FIND_DRIVER_FUNCTION(api->free, cuMemFree_v2);
  FIND_DRIVER_FUNCTION(api->upload, cuMemcpyHtoDAsync_v2);
  FIND_DRIVER_FUNCTION(api->download, cuMemcpyDtoHAsync_v2);
  FIND_DRIVER_FUNCTION(api->launch, cuLaunchKernel);
  FIND_DRIVER_FUNCTION(cuda->get_error_name, cuGetErrorName);
  FIND_DRIVER_FUNCTION(cuda->retain_primary_context, cuDevicePrimaryCtxRetain);
  FIND_DRIVER_FUNCTION(cuda->release_primary_context, cuDevicePrimaryCtxRelease_v2);
  FIND_DRIVER_FUNCTION(cuda->get_pointer_attribute, cuPointerGetAttribute);
  FIND_DRIVER_FUNCTION(cuda->push_context, cuCtxPushCurrent_v2);
  FIND_DRIVER_FUNCTION(cuda->pop_context, cuCtxPopCurrent_v2);
  cuda_like_list_devices(api, driver);
}

static void cuda_inspect(struct device *device, i64 flags, struct reason *failure) {
  (void)flags;
  if (device->is_in_use)
    return;
  const struct cuda_like_attributes attributes = {
      CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT};
  cuda_like_describe(device, attributes, failure);
  i64 ratio = cuda_like_attribute(device, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, failure);
  device->has_slow_doubles = ratio > FLOATS_PER_FAST_DOUBLE;
  if (cuda_like_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, failure) < OLDEST_COMPUTE_CAPABILITY)
    fail(failure, "it is older than sm_70");
}

static const struct backend cuda_backend = {
    .name = "cuda",
    .library_names = polyopt_v1_cuda_library,
    .may_keep_arrays = 1,
    .start = cuda_start,
    .inspect = cuda_inspect,
    .load = cuda_load,
    .was_reset = cuda_was_reset,
    CUDA_LIKE_OPERATIONS,
};
