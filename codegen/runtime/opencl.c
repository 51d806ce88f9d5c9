// The back end for OpenCL 2.1 and later, with kernels in SPIR-V.
#include "backend.h"

// Values from CL/cl.h and CL/cl_ext.h.
enum {
  CL_PLATFORM_NOT_FOUND_KHR = -1001,
  CL_DEVICE_TYPE = 0x1000,
  CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
  CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005,
  CL_DEVICE_ADDRESS_BITS = 0x100D,
  CL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
  CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
  CL_DEVICE_ENDIAN_LITTLE = 0x1026,
  CL_DEVICE_NAME = 0x102B,
  CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032,
  CL_DEVICE_IL_VERSION = 0x105B,
  CL_CONTEXT_PLATFORM = 0x1084,
  CL_PROGRAM_BUILD_LOG = 0x1183,
  CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
  CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
  CL_COMPLETE = 0,
  CL_DEVICE_TYPE_GPU = 1 << 2,
  CL_FP_DENORM = 1 << 0,
  CL_FP_INF_NAN = 1 << 1,
  CL_FP_ROUND_TO_NEAREST = 1 << 2,
  CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7,
  CL_MEM_READ_WRITE = 1 << 0,
  CL_TRUE = 1,
};
static const u64 CL_DEVICE_TYPE_ALL = 0xFFFFFFFF;

enum {
  EXACT_DOUBLE = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST,
  EXACT_FLOAT = EXACT_DOUBLE | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
  // OpenCL has no query for the largest grid. This keeps the global size within 32 bits.
  OPENCL_MAX_GROUPS = 65535,
  OPENCL_LIST_CAPACITY = 64,
};

struct opencl_functions {
  i32 (*clGetPlatformIDs)(u32 capacity, void **platforms, u32 *count);
  i32 (*clGetDeviceIDs)(void *platform, u64 type, u32 capacity, void **devices, u32 *count);
  i32 (*clGetDeviceInfo)(void *device, u32 what, usize capacity, void *value, usize *bytes);
  void *(*clCreateContext)(const i64 *properties, u32 count, void *const *devices, void *notify, void *data,
                           i32 *error);
  void *(*clCreateProgramWithIL)(void *context, const void *code, usize bytes, i32 *error);
  i32 (*clBuildProgram)(void *program, u32 count, void *const *devices, const char *options, void *notify, void *data);
  i32 (*clGetProgramBuildInfo)(void *program, void *device, u32 what, usize capacity, void *value, usize *bytes);
  i32 (*clReleaseProgram)(void *program);
  void *(*clCreateKernel)(void *program, const char *name, i32 *error);
  i32 (*clGetKernelWorkGroupInfo)(void *kernel, void *device, u32 what, usize capacity, void *value, usize *bytes);
  i32 (*clReleaseKernel)(void *kernel);
  void *(*clCreateCommandQueueWithProperties)(void *context, void *device, const u64 *properties, i32 *error);
  i32 (*clFinish)(void *queue);
  i32 (*clReleaseCommandQueue)(void *queue);
  void *(*clCreateBuffer)(void *context, u64 flags, usize bytes, const void *host, i32 *error);
  i32 (*clReleaseMemObject)(void *buffer);
  i32 (*clSetKernelArg)(void *kernel, u32 index, usize bytes, const void *value);
  i32 (*clEnqueueNDRangeKernel)(void *queue, void *kernel, u32 dimensions, const usize *offset, const usize *global,
                                const usize *local, u32 wait_count, void *const *wait_for, void **event);
  i32 (*clEnqueueReadBuffer)(void *queue, void *buffer, u32 blocking, usize offset, usize bytes, void *host,
                             u32 wait_count, void *const *wait_for, void **event);
  i32 (*clEnqueueWriteBuffer)(void *queue, void *buffer, u32 blocking, usize offset, usize bytes, const void *host,
                              u32 wait_count, void *const *wait_for, void **event);
  i32 (*clGetEventInfo)(void *event, u32 what, usize capacity, void *value, usize *bytes);
  i32 (*clReleaseEvent)(void *event);
} polyopt_v2_opencl;

static _Bool opencl_succeeded(struct reason *failure, const char *function, i32 result) {
  if (result != 0 && !failed(failure)) {
    say(failure, function);
    say_number(failure, " failed with error ", result);
  }
  return result == 0;
}

// Makes the call unless something has failed already, and tells whether all is still well.
#define OPENCL(failure, function, ...) \
  (!failed(failure) && opencl_succeeded(failure, #function, polyopt_v2_opencl.function(__VA_ARGS__)))

// The same for the functions that return an object, which is null after a failure.
#define OPENCL_CREATE(failure, function, ...) \
  ({ \
    i32 error = 0; \
    void *object = failed(failure) ? NULL : polyopt_v2_opencl.function(__VA_ARGS__, &error); \
    opencl_succeeded(failure, #function, error) ? object : NULL; \
  })

// A platform that has no devices, or is broken, must not hide the others.
static void opencl_list_devices(struct driver *driver, void *platform) {
  void *handles[OPENCL_LIST_CAPACITY];
  u32 count = 0;
  if (polyopt_v2_opencl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, OPENCL_LIST_CAPACITY, handles, &count) != 0)
    return;
  for (u32 index = 0; index < count && index < OPENCL_LIST_CAPACITY; index++) {
    struct device *device = add_device(driver);
    if (!device)
      return;
    device->handle.opencl = handles[index];
    device->platform = platform;
  }
}

static void opencl_start(struct driver *driver, void *library) {
#define FIND(name) polyopt_v2_opencl.name = find_function(driver, library, #name)
  FIND(clGetPlatformIDs);
  FIND(clGetDeviceIDs);
  FIND(clGetDeviceInfo);
  FIND(clCreateContext);
  FIND(clCreateProgramWithIL);
  FIND(clBuildProgram);
  FIND(clGetProgramBuildInfo);
  FIND(clReleaseProgram);
  FIND(clCreateKernel);
  FIND(clGetKernelWorkGroupInfo);
  FIND(clReleaseKernel);
  FIND(clCreateCommandQueueWithProperties);
  FIND(clFinish);
  FIND(clReleaseCommandQueue);
  FIND(clCreateBuffer);
  FIND(clReleaseMemObject);
  FIND(clSetKernelArg);
  FIND(clEnqueueNDRangeKernel);
  FIND(clEnqueueReadBuffer);
  FIND(clEnqueueWriteBuffer);
  FIND(clGetEventInfo);
  FIND(clReleaseEvent);
#undef FIND
  if (failed(&driver->failure))
    return;

  void *platforms[OPENCL_LIST_CAPACITY];
  u32 count = 0;
  i32 result = polyopt_v2_opencl.clGetPlatformIDs(OPENCL_LIST_CAPACITY, platforms, &count);
  if (result == CL_PLATFORM_NOT_FOUND_KHR || !opencl_succeeded(&driver->failure, "clGetPlatformIDs", result))
    return;
  for (u32 index = 0; index < count && index < OPENCL_LIST_CAPACITY; index++)
    opencl_list_devices(driver, platforms[index]);
}

// An older device answers a question about a newer feature with an error, which leaves `value` as it was.
static void opencl_ask(const struct device *device, u32 what, void *value, usize capacity) {
  polyopt_v2_opencl.clGetDeviceInfo(device->handle.opencl, what, capacity, value, NULL);
}

static _Bool opencl_has_bits(const struct device *device, u32 what, u64 wanted) {
  u64 bits = 0;
  opencl_ask(device, what, &bits, sizeof bits);
  return (bits & wanted) == wanted;
}

static u32 opencl_number(const struct device *device, u32 what) {
  u32 number = 0;
  opencl_ask(device, what, &number, sizeof number);
  return number;
}

static void opencl_read_limits(struct device *device) {
  opencl_ask(device, CL_DEVICE_NAME, device->name, DEVICE_NAME_CAPACITY);
  i64 sizes[OPENCL_LIST_CAPACITY] = {0};
  opencl_ask(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizes, sizeof sizes);
  opencl_ask(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, &device->max_threads, sizeof device->max_threads);
  if (sizes[0] < device->max_threads)
    device->max_threads = sizes[0];
  opencl_ask(device, CL_DEVICE_LOCAL_MEM_SIZE, &device->shared_bytes, sizeof device->shared_bytes);
  for (i32 axis = 0; axis < DIMENSIONS; axis++)
    device->max_grid[axis] = OPENCL_MAX_GROUPS;
}

static void opencl_inspect(struct device *device, i64 flags, struct reason *failure) {
  if (!device->is_in_use)
    opencl_read_limits(device);
  char languages[1024] = {0};
  opencl_ask(device, CL_DEVICE_IL_VERSION, languages, sizeof languages - 1);

  if ((flags & SESSION_REAL_GPU) && !opencl_has_bits(device, CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU))
    fail(failure, "it is not a GPU");
  if (!strstr(languages, "SPIR-V"))
    fail(failure, "it does not take SPIR-V");
  if (opencl_number(device, CL_DEVICE_ADDRESS_BITS) != 64 || !opencl_number(device, CL_DEVICE_ENDIAN_LITTLE))
    fail(failure, "it is not a 64-bit little-endian device");
  if ((flags & SESSION_NEEDS_DOUBLE) && !opencl_has_bits(device, CL_DEVICE_DOUBLE_FP_CONFIG, EXACT_DOUBLE))
    fail(failure, "it has no doubles");
  if ((flags & SESSION_NEEDS_FLOAT) && !opencl_has_bits(device, CL_DEVICE_SINGLE_FP_CONFIG, EXACT_FLOAT))
    fail(failure, "its floats lack denormals, or correctly rounded division and square root");
}

static void opencl_say_build_log(const struct module *module, struct reason *failure) {
  void *device = module->device->handle.opencl;
  usize bytes = 0;
  polyopt_v2_opencl.clGetProgramBuildInfo(module->handle, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
  char *log = calloc(bytes + 1, 1);
  if (!log)
    return;
  polyopt_v2_opencl.clGetProgramBuildInfo(module->handle, device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
  if (*log) {
    say(failure, ": ");
    say(failure, log);
  }
  free(log);
}

static void opencl_create_kernels(struct module *module, const struct gpu_image *image, struct reason *failure) {
  for (i64 index = 0; index < image->kernel_count; index++) {
    struct kernel *kernel = &module->kernels[index];
    kernel->handle = OPENCL_CREATE(failure, clCreateKernel, module->handle, image->kernels[index].name);
    i64 max_threads = 0;
    (void)OPENCL(failure, clGetKernelWorkGroupInfo, kernel->handle, module->device->handle.opencl,
                 CL_KERNEL_WORK_GROUP_SIZE, sizeof max_threads, &max_threads, NULL);
    ensure_block_fits(&image->kernels[index], max_threads, module->device->shared_bytes, failure);
  }
  if (!failed(failure))
    return;
  for (i64 index = 0; index < image->kernel_count; index++)
    if (module->kernels[index].handle)
      polyopt_v2_opencl.clReleaseKernel(module->kernels[index].handle);
}

static void opencl_load(struct module *module, const struct gpu_image *image, i64 flags, struct reason *failure) {
  struct device *device = module->device;
  const i64 properties[] = {CL_CONTEXT_PLATFORM, (i64)device->platform, 0};
  if (!device->context)
    device->context = OPENCL_CREATE(failure, clCreateContext, properties, 1, &device->handle.opencl, NULL, NULL);
  module->handle = OPENCL_CREATE(failure, clCreateProgramWithIL, device->context, image->code, (usize)image->bytes);
  if (!module->handle)
    return;
  // A device that cannot round floats correctly refuses the option, even for kernels without floats.
  const char *options = flags & SESSION_NEEDS_FLOAT ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
  if (OPENCL(failure, clBuildProgram, module->handle, 1, &device->handle.opencl, options, NULL, NULL))
    opencl_create_kernels(module, image, failure);
  else
    opencl_say_build_log(module, failure);
  if (failed(failure))
    polyopt_v2_opencl.clReleaseProgram(module->handle);
}

static void opencl_begin(struct gpu_session *session) {
  const struct device *device = session->module->device;
  session->queue = OPENCL_CREATE(&session->failure, clCreateCommandQueueWithProperties, device->context,
                                 device->handle.opencl, NULL);
}

static void opencl_allocate(struct gpu_session *session, struct array *array) {
  array->memory.opencl = OPENCL_CREATE(&session->failure, clCreateBuffer, session->module->device->context,
                                       CL_MEM_READ_WRITE, array->capacity, NULL);
}

// Only its own event tells that a command failed. PoCL compiles a kernel when it first runs; if that goes wrong,
// later commands may run or be dropped, and `clFinish` and a blocking read still report success.
static void opencl_wait(struct gpu_session *session) {
  struct reason *failure = &session->failure;
  opencl_succeeded(failure, "clFinish", polyopt_v2_opencl.clFinish(session->queue));
  for (i64 index = 0; index < session->pending_event_count; index++) {
    void *event = session->pending_events[index];
    i32 status = CL_COMPLETE;
    if (OPENCL(failure, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL))
      opencl_succeeded(failure, "a command on the device", status);
    polyopt_v2_opencl.clReleaseEvent(event);
  }
  session->pending_event_count = 0;
}

static void opencl_watch(struct gpu_session *session, void *event) {
  session->pending_events[session->pending_event_count++] = event;
  if (session->pending_event_count == MAX_PENDING_EVENTS)
    opencl_wait(session);
}

static void opencl_upload(struct gpu_session *session, const struct array *array, const void *host) {
  void *event = NULL;
  if (OPENCL(&session->failure, clEnqueueWriteBuffer, session->queue, array->memory.opencl, 0, 0, array->bytes, host, 0,
             NULL, &event))
    opencl_watch(session, event);
}

static void opencl_launch(struct gpu_session *session, const struct launch *launch) {
  struct reason *failure = &session->failure;
  void *kernel = launch->kernel->handle, *event = NULL;
  const usize *grid = launch->grid, threads = launch->threads;
  const usize global[] = {grid[0] * threads, grid[1], grid[2]}, block[] = {threads, 1, 1};

  // Arguments are stored in the kernel object, which all threads share.
  acquire(&session->module->launching);
  u32 position = 0;
  for (i64 index = 0; index < session->array_count; index++)
    (void)OPENCL(failure, clSetKernelArg, kernel, position++, sizeof(void *), &session->arrays[index].memory);
  for (i64 index = 0; index < launch->argument_count; index++)
    (void)OPENCL(failure, clSetKernelArg, kernel, position++, sizeof(i64), &launch->arguments[index]);
  _Bool launched = OPENCL(failure, clEnqueueNDRangeKernel, session->queue, kernel, DIMENSIONS, NULL, global,
                          block, 0, NULL, &event);
  release(&session->module->launching);
  if (launched)
    opencl_watch(session, event);
}

static void opencl_download(struct gpu_session *session, const struct array *array) {
  void *event = NULL;
  opencl_wait(session);
  if (!OPENCL(&session->failure, clEnqueueReadBuffer, session->queue, array->memory.opencl, CL_TRUE, 0, array->bytes,
              array->host_copy, 0, NULL, &event))
    return;
  opencl_watch(session, event);
  opencl_wait(session);
}

static void opencl_free(struct gpu_session *session, const struct array *array) {
  (void)session;
  polyopt_v2_opencl.clReleaseMemObject(array->memory.opencl);
}

static void opencl_end(struct gpu_session *session) {
  if (session->queue)
    polyopt_v2_opencl.clReleaseCommandQueue(session->queue);
}

static const struct backend opencl_backend = {
    .name = "opencl",
    .library_names = polyopt_v1_opencl_library,
    .may_keep_arrays = 1,
    .start = opencl_start,
    .inspect = opencl_inspect,
    .load = opencl_load,
    .begin = opencl_begin,
    .allocate = opencl_allocate,
    .upload = opencl_upload,
    .launch = opencl_launch,
    .wait = opencl_wait,
    .download = opencl_download,
    .free = opencl_free,
    .end = opencl_end,
};
