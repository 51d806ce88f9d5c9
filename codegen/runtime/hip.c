// The back end for HIP on AMD's GPUs.
#include "cuda_like.h"

// Values from hip_runtime_api.h.
enum {
  HIP_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT = 18,
  HIP_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 26,
  HIP_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 29,
};

// Some releases of HIP 5 abort the process when a bundle has no code for the device.
enum { OLDEST_HIP = 6, HIP_VERSIONS_PER_MAJOR = 10000000 };

static const i64 HIP_MAX_THREADS_PER_AXIS = 0xFFFFFFFF;

struct hip_functions {
  struct cuda_like api;
  const char *(*get_error_name)(i32 error);
  DRIVER_FUNCTION(void) clear_last_error;
  DRIVER_FUNCTION(i32 *version) get_version;
  DRIVER_FUNCTION(i32 *device) get_current_device;
  DRIVER_FUNCTION(i32 device) set_current_device;
} polyopt_v2_hip;

// HIP keeps each thread's last error, where a program that uses HIP itself would take ours for its own.
static const char *hip_take_error(i32 error) {
  polyopt_v2_hip.clear_last_error.call();
  return polyopt_v2_hip.get_error_name(error);
}

static _Bool hip_enter(struct device *device, i32 *previous, struct reason *failure) {
  const struct hip_functions *hip = &polyopt_v2_hip;
  return CALL_DRIVER(&hip->api, failure, hip->get_current_device, previous) &&
         CALL_DRIVER(&hip->api, failure, hip->set_current_device, device->handle.cuda_like);
}

static void hip_leave(struct device *device, i32 previous) {
  (void)device;
  polyopt_v2_hip.set_current_device.call(previous);
}

// ROCm 6.0 to 6.3 look for a file behind the image's address, and read that file again by its path.
static void hip_load(struct module *module, const struct gpu_image *image, i64 flags, struct reason *failure) {
  (void)flags;
  void *copy = allocated(malloc((usize)image->bytes), failure);
  if (copy && cuda_like_load(module, image, __builtin_memcpy(copy, image->code, (usize)image->bytes), failure))
    module->code_copy = copy;
  else
    free(copy);
}

static void hip_start(struct driver *driver, void *library) {
  struct hip_functions *hip = &polyopt_v2_hip;
  struct cuda_like *api = &hip->api;
  *api = (struct cuda_like){.take_error = hip_take_error, .enter = hip_enter, .leave = hip_leave};
  FIND_DRIVER_FUNCTION(api->initialize, hipInit);
  FIND_DRIVER_FUNCTION(api->count_devices, hipGetDeviceCount);
  FIND_DRIVER_FUNCTION(api->get_device, hipDeviceGet);
  FIND_DRIVER_FUNCTION(api->get_device_name, hipDeviceGetName);
  FIND_DRIVER_FUNCTION(api->get_device_attribute, hipDeviceGetAttribute);
  FIND_DRIVER_FUNCTION(api->exchange_capture_mode, hipThreadExchangeStreamCaptureMode);
  FIND_DRIVER_FUNCTION(api->load_module, hipModuleLoadData);
  FIND_DRIVER_FUNCTION(api->unload_module, hipModuleUnload);
  FIND_DRIVER_FUNCTION(api->get_function, hipModuleGetFunction);
  FIND_DRIVER_FUNCTION(api->get_function_attribute, hipFuncGetAttribute);
  FIND_DRIVER_FUNCTION(api->create_stream, hipStreamCreateWithFlags);
  FIND_DRIVER_FUNCTION(api->wait, hipStreamSynchronize);
  FIND_DRIVER_FUNCTION(api->destroy_stream, hipStreamDestroy);
  FIND_DRIVER_FUNCTION(api->allocate, hipMalloc);
  FIND_DRIVER_FUNCTION(api->free, hipFree);
  FIND_DRIVER_FUNCTION(api->upload, hipMemcpyHtoDAsync);
  FIND_DRIVER_FUNCTION(api->download, hipMemcpyDtoHAsync);
  FIND_DRIVER_FUNCTION(api->launch, hipModuleLaunchKernel);
  FIND_DRIVER_FUNCTION(hip->clear_last_error, hipGetLastError);
  FIND_DRIVER_FUNCTION(hip->get_version, hipRuntimeGetVersion);
  FIND_DRIVER_FUNCTION(hip->get_current_device, hipGetDevice);
  FIND_DRIVER_FUNCTION(hip->set_current_device, hipSetDevice);
  hip->get_error_name = find_function(driver, library, "hipGetErrorName");

  i32 version = 0;
  if (CALL_DRIVER(api, &driver->failure, hip->get_version, &version) && version / HIP_VERSIONS_PER_MAJOR < OLDEST_HIP)
    fail(&driver->failure, "the driver is older than ROCm 6");
  cuda_like_list_devices(api, driver);
}

static void hip_inspect(struct device *device, i64 flags, struct reason *failure) {
  (void)flags;
  if (device->is_in_use)
    return;
  const struct cuda_like_attributes attributes = {HIP_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
                                                  HIP_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
                                                  HIP_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT};
  cuda_like_describe(device, attributes, failure);
  if (device->max_grid[0] * device->max_threads > HIP_MAX_THREADS_PER_AXIS)
    device->max_grid[0] = HIP_MAX_THREADS_PER_AXIS / device->max_threads;
}

// It keeps no arrays, since `hipDeviceReset` would free them unnoticed.
static const struct backend hip_backend = {
    .name = "hip",
    .library_names = polyopt_v1_hip_library,
    .start = hip_start,
    .inspect = hip_inspect,
    .load = hip_load,
    CUDA_LIKE_OPERATIONS,
};
