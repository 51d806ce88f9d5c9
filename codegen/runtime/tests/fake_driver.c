// The part that the stand-ins for libcuda and libamdhip64 share. They abort on any call that the API's
// documentation does not allow, and can fail any one call. They test the launcher, not device code: their
// kernels are host code.
//
// Work in a stream happens only when the stream is synchronised, as late as the documentation allows, so a
// missing wait gives wrong data. Like a careless driver, they also spoil errno, the rounding mode and a signal.
#include "fake_kernels.h"
#include "fake_vendor.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#ifdef FAKE_HIP
#define NAMED(cuda, hip) hip
#else
#define NAMED(cuda, hip) cuda
#endif

struct buffer {
  struct context *context;
  struct fake_array array;
  int pending_uses, id, is_programs;
};

struct work {
  enum { UPLOAD, KERNEL, DOWNLOAD } kind;
  struct buffer *buffer;
  void *host;
  size_t bytes;
  struct fake_launch *launch;
  struct work *next;
};

struct stream {
  struct context *context;
  struct work *first, *last;
};

struct function {
  struct context *context;
  const struct fake_kernel *kernel;
  struct function *next;
  int resets;
};

struct module {
  struct context *context;
  const char *image;
  struct function *functions;
  struct module *earlier;
};

enum { MAX_BUFFERS = 1024 };

struct fake_driver fake_driver = {.device_count = 1};
struct context device_contexts[CAPACITY];
_Thread_local int last_error, capture_mode;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct buffer buffers[MAX_BUFFERS];
static struct module *lost_modules, *last_module;

int enter(const char *function) {
  pthread_mutex_lock(&mutex);
  errno = ENOSYS;
  fesetround(FE_UPWARD);
  CHECK(fake_driver.initializations > 0 || may_come_first(function));
  if (++fake_driver.calls != fake_driver.failing_call)
    return SUCCESS;
  fake_driver.failed_function = function;
  return last_error = UNKNOWN;
}

void leave(const int *result) {
  (void)result;
  pthread_mutex_unlock(&mutex);
}

// Device pointers are not host pointers.
enum { ADDRESS_SHIFT = 40 };

static uint64_t address_of(const struct buffer *buffer) { return (uint64_t)(buffer - buffers + 1) << ADDRESS_SHIFT; }

static struct buffer *buffer_at(uint64_t address, size_t bytes) {
  uint64_t index = (address >> ADDRESS_SHIFT) - 1;
  CHECK(index < MAX_BUFFERS);
  struct buffer *buffer = &buffers[index];
  CHECK(address == address_of(buffer) && buffer->context == current_context() && bytes <= buffer->array.bytes);
  CHECK(!buffer->is_programs);
  return buffer;
}

uint64_t buffer_id(uint64_t address) { return (uint64_t)buffers[(address >> ADDRESS_SHIFT) - 1].id; }

void fake_reset_device(void) {
  for (struct buffer *buffer = buffers; buffer < buffers + MAX_BUFFERS; buffer++) {
    if (buffer->context && !buffer->is_programs) {
      buffer->is_programs = 1;
      buffer->id = ++fake_driver.allocations;
      fake_driver.live_buffers--;
    }
  }
  device_contexts[0].resets++;
  last_module->earlier = lost_modules;
  lost_modules = last_module;
}

static void check_is_allowed_in_a_capture(void) { CHECK(!fake_driver.is_capturing || capture_mode == 2); }

static void talk(void) {
  if (fake_driver.is_talkative)
    fputs("a word from the driver\n", stderr);
}

int NAMED(cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode)(int *mode) {
  CALL_THAT_TAKES_EFFECT;
  int previous = capture_mode;
  if (result == SUCCESS || *mode == 0) {
    capture_mode = *mode;
    *mode = previous;
  }
  return result;
}

static void count_uses(const struct work *work, int change) {
  if (work->buffer)
    work->buffer->pending_uses += change;
  for (int64_t index = 0; work->launch && index < work->launch->kernel->array_count; index++)
    buffer_at(work->launch->arguments[index].address, 0)->pending_uses += change;
}

static void enqueue(struct stream *stream, struct work work) {
  CHECK(stream && stream->context == current_context());
  count_uses(&work, 1);
  struct work *queued = allocate(sizeof work);
  *queued = work;
  *(stream->first ? &stream->last->next : &stream->first) = queued;
  stream->last = queued;
}

static void take_milliseconds(unsigned milliseconds) {
  if (fake_driver.is_slow)
    usleep(1000 * milliseconds);
}

static void run_kernel(struct fake_launch *launch) {
  for (int64_t index = 0; index < launch->kernel->array_count; index++)
    launch->arguments[index].array = &buffer_at(launch->arguments[index].address, 0)->array;
  int spoilt_rounding = fegetround();
  fesetround(FE_TONEAREST);
  fake_run_kernel(launch);
  fesetround(spoilt_rounding);
}

static void perform(const struct work *work) {
  take_milliseconds(work->kind == KERNEL ? 100 : 20);
  switch (work->kind) {
  case UPLOAD:
    memcpy(work->buffer->array.data, work->host, work->bytes);
    break;
  case DOWNLOAD:
    memcpy(work->host, work->buffer->array.data, work->bytes);
    break;
  case KERNEL:
    run_kernel(work->launch);
    break;
  }
}

int NAMED(cuInit, hipInit)(unsigned flags) {
  CALL;
  CHECK(flags == 0);
  signal(SIGFPE, SIG_IGN);
  talk();
  take_milliseconds(400);
  if (fake_driver.device_count == 0)
    return NO_DEVICE;
  fake_driver.initializations++;
  return SUCCESS;
}

int NAMED(cuDeviceGetCount, hipGetDeviceCount)(int *count) {
  CALL;
  *count = fake_driver.device_count;
  return SUCCESS;
}

int NAMED(cuDeviceGet, hipDeviceGet)(int *device, int ordinal) {
  CALL;
  CHECK(ordinal >= 0 && ordinal < fake_driver.device_count);
  *device = first_handle + ordinal;
  return SUCCESS;
}

int NAMED(cuDeviceGetName, hipDeviceGetName)(char *name, int capacity, int device) {
  CALL;
  CHECK(capacity > 0);
  snprintf(name, (size_t)capacity, "Fake %d", ordinal_of(device));
  return SUCCESS;
}

int NAMED(cuModuleLoadData, hipModuleLoadData)(struct module **module, const char *image) {
  CALL;
  CHECK(fake_knows_image(image));
  check_image(image);
  check_is_allowed_in_a_capture();
  talk();
  *module = last_module = allocate(sizeof **module);
  **module = (struct module){.context = current_context(), .image = image};
  fake_driver.module_loads++;
  fake_driver.live_modules++;
  return SUCCESS;
}

int NAMED(cuModuleUnload, hipModuleUnload)(struct module *module) {
  CALL_THAT_TAKES_EFFECT;
  CHECK(module->context == current_context());
  while (module->functions) {
    struct function *function = module->functions;
    module->functions = function->next;
    free(function);
  }
  free(module);
  fake_driver.live_modules--;
  return result;
}

int NAMED(cuModuleGetFunction, hipModuleGetFunction)(struct function **function, struct module *module,
                                                     const char *name) {
  CALL;
  CHECK(module->context == current_context());
  const struct fake_kernel *kernel = fake_find_kernel(module->image, name);
  if (!kernel)
    return NOT_FOUND;
  *function = allocate(sizeof **function);
  **function = (struct function){module->context, kernel, module->functions, module->context->resets};
  module->functions = *function;
  return SUCCESS;
}

int NAMED(cuFuncGetAttribute, hipFuncGetAttribute)(int *value, int attribute, const struct function *function) {
  CALL;
  CHECK(attribute == 0 && function->context == current_context());
  *value = (int)function->kernel->max_threads;
  return SUCCESS;
}

int NAMED(cuStreamCreate, hipStreamCreateWithFlags)(struct stream **stream, unsigned flags) {
  CALL;
  CHECK(flags == 1);
  *stream = allocate(sizeof **stream);
  (*stream)->context = current_context();
  fake_driver.live_streams++;
  return SUCCESS;
}

// A failure here stands for a fault on the device: the work is lost.
int NAMED(cuStreamSynchronize, hipStreamSynchronize)(struct stream *stream) {
  CALL_THAT_TAKES_EFFECT;
  CHECK(stream && stream->context == current_context());
  check_is_allowed_in_a_capture();
  while (stream->first) {
    struct work *work = stream->first;
    stream->first = work->next;
    count_uses(work, -1);
    if (result == SUCCESS)
      perform(work);
    free(work->launch);
    free(work);
  }
  return result;
}

int NAMED(cuStreamDestroy_v2, hipStreamDestroy)(struct stream *stream) {
  CALL_THAT_TAKES_EFFECT;
  CHECK(stream && stream->context == current_context());
  free(stream);
  fake_driver.live_streams--;
  return result;
}

int NAMED(cuMemAlloc_v2, hipMalloc)(uint64_t *address, size_t bytes) {
  CALL;
  CHECK(bytes > 0 && fake_driver.live_buffers < MAX_BUFFERS);
  struct buffer *buffer = buffers;
  while (buffer->context)
    buffer++;
  check_is_allowed_in_a_capture();
  *buffer = (struct buffer){.context = current_context(),
                            .array = {memset(allocate(bytes), POISON, bytes), bytes, NULL},
                            .id = ++fake_driver.allocations};
  *address = address_of(buffer);
  fake_driver.live_buffers++;
  return SUCCESS;
}

int NAMED(cuMemFree_v2, hipFree)(uint64_t address) {
  CALL_THAT_TAKES_EFFECT;
  struct buffer *buffer = buffer_at(address, 0);
  CHECK(buffer->pending_uses == 0);
  check_is_allowed_in_a_capture();
  free(buffer->array.data);
  free(buffer->array.shadow);
  *buffer = (struct buffer){0};
  fake_driver.live_buffers--;
  return result;
}

int NAMED(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync)(uint64_t to, void *from, size_t bytes, struct stream *stream) {
  CALL;
  CHECK(from);
  enqueue(stream, (struct work){UPLOAD, buffer_at(to, bytes), .host = from, .bytes = bytes});
  return SUCCESS;
}

int NAMED(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync)(void *to, uint64_t from, size_t bytes, struct stream *stream) {
  CALL;
  CHECK(to);
  enqueue(stream, (struct work){DOWNLOAD, buffer_at(from, bytes), .host = to, .bytes = bytes});
  return SUCCESS;
}

int NAMED(cuLaunchKernel, hipModuleLaunchKernel)(const struct function *function, unsigned grid_x, unsigned grid_y,
                                                 unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                                                 unsigned shared_bytes, struct stream *stream,
                                                 int64_t *const *parameters, void **extra) {
  CALL;
  CHECK(function->context == current_context() && shared_bytes == 0 && parameters && !extra);
  CHECK(function->resets == function->context->resets);
  const unsigned grid[] = {grid_x, grid_y, grid_z}, block[] = {block_x, block_y, block_z};
  for (int axis = 0; axis < 3; axis++) {
    CHECK(grid[axis] >= 1 && axis_fits(axis, grid[axis], block[axis]));
    fake_driver.last_grid[axis] = grid[axis];
  }
  uint64_t threads = (uint64_t)block_x * block_y * block_z;
  const struct fake_kernel *kernel = function->kernel;
  CHECK(threads >= 1 && threads <= (uint64_t)kernel->max_threads);

  struct fake_launch *launch = allocate(sizeof *launch + (size_t)kernel->argument_count * sizeof *launch->arguments);
  *launch = (struct fake_launch){kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}};
  for (int64_t index = 0; index < kernel->argument_count; index++)
    launch->arguments[index].number = *parameters[index];
  enqueue(stream, (struct work){KERNEL, .launch = launch});
  fake_driver.launches++;
  fake_driver.last_device = (int)(function->context - device_contexts);
  return SUCCESS;
}
