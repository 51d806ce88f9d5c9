// The back end for CUDA's driver API.
#include "cuda_like.h"

// Values from cuda.h.
enum {
  CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2,
  CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
};

enum { OLDEST_COMPUTE_CAPABILITY = 7 };

struct cuda_functions {
  struct cuda_like api;
  DRIVER_FUNCTION(i32 error, const char **name) get_error_name;
  DRIVER_FUNCTION(void **context, i32 device) retain_primary_context;
  DRIVER_FUNCTION(void *context) push_context;
  DRIVER_FUNCTION(void **context) pop_context;
} polyopt_v1_cuda;

static const char *cuda_take_error(i32 error) {
  const char *name = NULL;
  return polyopt_v1_cuda.get_error_name.call(error, &name) == 0 ? name : NULL;
}

// The primary context is the one that a program using CUDA's runtime has already paid for.
static _Bool cuda_enter(struct device *device, i32 *previous, struct reason *failure) {
  (void)previous; // the driver keeps a stack of contexts
  const struct cuda_functions *cuda = &polyopt_v1_cuda;
  void *context = NULL;
  if (!device->context &&
      CALL_DRIVER(&cuda->api, failure, cuda->retain_primary_context, &context, device->handle.cuda_like))
    device->context = context;
  return CALL_DRIVER(&cuda->api, failure, cuda->push_context, device->context);
}

static void cuda_leave(i32 previous) {
  (void)previous;
  void *popped;
  polyopt_v1_cuda.pop_context.call(&popped);
}

static void cuda_start(struct driver *driver, void *library) {
  struct cuda_functions *cuda = &polyopt_v1_cuda;
  struct cuda_like *api = &cuda->api;
  *api = (struct cuda_like){.take_error = cuda_take_error, .enter = cuda_enter, .leave = cuda_leave};
  FIND_DRIVER_FUNCTION(api->initialize, cuInit);
  FIND_DRIVER_FUNCTION(api->count_devices, cuDeviceGetCount);
  FIND_DRIVER_FUNCTION(api->get_device, cuDeviceGet);
  FIND_DRIVER_FUNCTION(api->get_device_name, cuDeviceGetName);
  FIND_DRIVER_FUNCTION(api->get_device_attribute, cuDeviceGetAttribute);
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
  FIND_DRIVER_FUNCTION(cuda->push_context, cuCtxPushCurrent_v2);
  FIND_DRIVER_FUNCTION(cuda->pop_context, cuCtxPopCurrent_v2);
  cuda_like_list_devices(api, driver);
}

static void cuda_inspect(struct device *device, i64 flags, struct reason *failure) {
  (void)flags;
  if (device->is_in_use)
    return;
  cuda_like_describe(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, failure);
  if (cuda_like_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, failure) < OLDEST_COMPUTE_CAPABILITY)
    fail(failure, "it is older than sm_70");
}

static const struct backend cuda_backend = {
    .name = "cuda",
    .library_names = polyopt_v1_cuda_library,
    .start = cuda_start,
    .inspect = cuda_inspect,
    CUDA_LIKE_OPERATIONS,
};
