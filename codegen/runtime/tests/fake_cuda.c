// A stand-in for libcuda. It aborts on any call that the driver API's documentation does not allow, and can
// fail any one call. It tests the launcher, not PTX: its one kernel is host code.
//
// Work in a stream happens only when the stream is synchronised, as late as the documentation allows, so a
// missing wait gives wrong data. Like a careless driver, it also spoils errno, the rounding mode and a signal.
#include "fake_cuda.h"

#include "check.h"
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID_VALUE = 1, NO_DEVICE = 100, INVALID_PTX = 218, NOT_FOUND = 500, UNKNOWN = 999 };
enum { CAPACITY = 64 };

struct context {
  int is_retained;
};

struct buffer {
  struct context *context;
  void *data;
  size_t bytes;
  int pending_uses;
};

struct work {
  enum { UPLOAD, KERNEL, DOWNLOAD } kind;
  struct buffer *buffer, *input;
  void *host;
  int64_t count, factor;
};

struct stream {
  struct context *context;
  struct work queue[CAPACITY];
  int length;
};

struct module {
  struct context *context;
  int has_kernel;
};

struct fake_cuda fake_cuda = {.device_count = 1};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct context primary_contexts[CAPACITY], own_context;
static struct buffer buffers[CAPACITY];
static _Thread_local struct context *context_stack[CAPACITY];
static _Thread_local int context_depth;

void fake_cuda_enter_own_context(void) { context_stack[context_depth++] = &own_context; }

int fake_cuda_is_in_own_context(void) { return context_depth == 1 && context_stack[0] == &own_context; }

static int enter(const char *function) {
  pthread_mutex_lock(&mutex);
  errno = ENOSYS;
  fesetround(FE_UPWARD);
  CHECK(fake_cuda.initializations > 0 || strcmp(function, "cuInit") == 0);
  if (++fake_cuda.calls != fake_cuda.failing_call)
    return SUCCESS;
  fake_cuda.failed_function = function;
  return UNKNOWN;
}

static void leave(const int *result) {
  (void)result;
  pthread_mutex_unlock(&mutex);
}

// A call that gives something up does so even when it reports an error, as of an earlier launch.
#define CALL_THAT_TAKES_EFFECT const int result __attribute__((cleanup(leave))) = enter(__func__)
#define CALL \
  CALL_THAT_TAKES_EFFECT; \
  if (result != SUCCESS) \
  return result

static struct context *current_context(void) {
  CHECK(context_depth > 0);
  struct context *context = context_stack[context_depth - 1];
  CHECK(context != &own_context);
  return context;
}

// Handles are not ordinals, and device pointers are not host pointers.
enum { FIRST_HANDLE = 100, ADDRESS_SHIFT = 40 };

static int ordinal_of(int device) {
  CHECK(device >= FIRST_HANDLE && device < FIRST_HANDLE + fake_cuda.device_count);
  return device - FIRST_HANDLE;
}

static uint64_t address_of(const struct buffer *buffer) { return (uint64_t)(buffer - buffers + 1) << ADDRESS_SHIFT; }

static struct buffer *buffer_at(uint64_t address, size_t bytes) {
  uint64_t index = (address >> ADDRESS_SHIFT) - 1;
  CHECK(index < CAPACITY);
  struct buffer *buffer = &buffers[index];
  CHECK(address == address_of(buffer) && buffer->context == current_context() && bytes <= buffer->bytes);
  return buffer;
}

static void enqueue(struct stream *stream, struct work work) {
  CHECK(stream && stream->context == current_context() && stream->length < CAPACITY);
  work.buffer->pending_uses++;
  stream->queue[stream->length++] = work;
}

static void take_milliseconds(unsigned milliseconds) {
  if (fake_cuda.is_slow)
    usleep(1000 * milliseconds);
}

static void perform(const struct work *work) {
  take_milliseconds(work->kind == KERNEL ? 100 : 20);
  switch (work->kind) {
  case UPLOAD:
    memcpy(work->buffer->data, work->host, (size_t)work->count);
    break;
  case DOWNLOAD:
    memcpy(work->host, work->buffer->data, (size_t)work->count);
    break;
  case KERNEL:
    for (int64_t i = 0; i < work->count; i++)
      ((int64_t *)work->buffer->data)[i] += work->factor * ((int64_t *)work->input->data)[i];
    break;
  }
}

int cuGetErrorName(int error, const char **name) {
  *name = error == UNKNOWN ? "CUDA_ERROR_UNKNOWN" : error == NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : NULL;
  return *name ? SUCCESS : INVALID_VALUE;
}

int cuInit(unsigned flags) {
  CALL;
  CHECK(flags == 0);
  signal(SIGFPE, SIG_IGN);
  take_milliseconds(400);
  if (fake_cuda.device_count == 0)
    return NO_DEVICE;
  fake_cuda.initializations++;
  return SUCCESS;
}

int cuDeviceGetCount(int *count) {
  CALL;
  *count = fake_cuda.device_count;
  return SUCCESS;
}

int cuDeviceGet(int *device, int ordinal) {
  CALL;
  CHECK(ordinal >= 0 && ordinal < fake_cuda.device_count);
  *device = FIRST_HANDLE + ordinal;
  return SUCCESS;
}

int cuDeviceGetName(char *name, int capacity, int device) {
  CALL;
  CHECK(capacity > 0);
  snprintf(name, (size_t)capacity, "Fake %d", ordinal_of(device));
  return SUCCESS;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  CALL;
  int major = ordinal_of(device) < fake_cuda.old_device_count ? 6 : 9;
  // The largest block in x, y and z, the largest grid, and the major compute capability.
  const int values[] = {
      [2] = 1024, 1024, FAKE_MAX_BLOCK_Z, [5] = FAKE_MAX_GRID, FAKE_MAX_GRID, FAKE_MAX_GRID, [75] = major};
  CHECK(attribute >= 0 && attribute <= 75 && values[attribute] != 0);
  *value = values[attribute];
  return SUCCESS;
}

int cuDevicePrimaryCtxRetain(struct context **context, int device) {
  CALL;
  *context = &primary_contexts[ordinal_of(device)];
  CHECK(!(*context)->is_retained); // allowed, but never released, so a second time would be a leak
  (*context)->is_retained = 1;
  return SUCCESS;
}

int cuCtxPushCurrent_v2(struct context *context) {
  CALL;
  CHECK(context && context->is_retained && context_depth < CAPACITY);
  context_stack[context_depth++] = context;
  return SUCCESS;
}

int cuCtxPopCurrent_v2(struct context **context) {
  CALL_THAT_TAKES_EFFECT;
  *context = current_context();
  context_depth--;
  return result;
}

int cuModuleLoadData(struct module **module, const char *image) {
  CALL;
  if (!strstr(image, ".entry"))
    return INVALID_PTX;
  *module = malloc(sizeof **module);
  **module = (struct module){current_context(), strstr(image, FAKE_PTX) != NULL};
  fake_cuda.module_loads++;
  fake_cuda.live_modules++;
  return SUCCESS;
}

int cuModuleUnload(struct module *module) {
  CALL_THAT_TAKES_EFFECT;
  CHECK(module->context == current_context());
  free(module);
  fake_cuda.live_modules--;
  return result;
}

int cuModuleGetFunction(struct module **function, struct module *module, const char *name) {
  CALL;
  CHECK(module->context == current_context());
  if (!module->has_kernel || strcmp(name, FAKE_KERNEL_NAME) != 0)
    return NOT_FOUND;
  *function = module;
  return SUCCESS;
}

int cuFuncGetAttribute(int *value, int attribute, const struct module *function) {
  CALL;
  CHECK(attribute == 0 && function->context == current_context());
  *value = FAKE_MAX_KERNEL_THREADS;
  return SUCCESS;
}

int cuStreamCreate(struct stream **stream, unsigned flags) {
  CALL;
  CHECK(flags <= 1);
  *stream = calloc(1, sizeof **stream);
  (*stream)->context = current_context();
  fake_cuda.live_streams++;
  return SUCCESS;
}

// A failure here stands for a fault on the device: the work is lost.
int cuStreamSynchronize(struct stream *stream) {
  CALL_THAT_TAKES_EFFECT;
  CHECK(stream && stream->context == current_context());
  for (int index = 0; index < stream->length; index++) {
    if (result == SUCCESS)
      perform(&stream->queue[index]);
    stream->queue[index].buffer->pending_uses--;
  }
  stream->length = 0;
  return result;
}

int cuStreamDestroy_v2(struct stream *stream) {
  CALL_THAT_TAKES_EFFECT;
  CHECK(stream && stream->context == current_context());
  free(stream);
  fake_cuda.live_streams--;
  return result;
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes) {
  CALL;
  CHECK(bytes > 0 && fake_cuda.live_buffers < CAPACITY);
  struct buffer *buffer = buffers;
  while (buffer->context)
    buffer++;
  *buffer = (struct buffer){current_context(), memset(malloc(bytes), 0xA5, bytes), bytes, 0};
  *address = address_of(buffer);
  fake_cuda.live_buffers++;
  return SUCCESS;
}

int cuMemFree_v2(uint64_t address) {
  CALL_THAT_TAKES_EFFECT;
  struct buffer *buffer = buffer_at(address, 0);
  CHECK(buffer->pending_uses == 0);
  free(buffer->data);
  *buffer = (struct buffer){0};
  fake_cuda.live_buffers--;
  return result;
}

int cuMemcpyHtoDAsync_v2(uint64_t to, void *from, size_t bytes, struct stream *stream) {
  CALL;
  CHECK(from);
  enqueue(stream, (struct work){UPLOAD, buffer_at(to, bytes), .host = from, .count = (int64_t)bytes});
  return SUCCESS;
}

int cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t bytes, struct stream *stream) {
  CALL;
  CHECK(to);
  enqueue(stream, (struct work){DOWNLOAD, buffer_at(from, bytes), .host = to, .count = (int64_t)bytes});
  return SUCCESS;
}

int cuLaunchKernel(const struct module *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, struct stream *stream,
                   int64_t *const *parameters, void **extra) {
  CALL;
  CHECK(function->context == current_context() && shared_bytes == 0 && parameters && !extra);
  const unsigned grid[] = {grid_x, grid_y, grid_z};
  for (int axis = 0; axis < 3; axis++) {
    CHECK(grid[axis] >= 1 && grid[axis] <= FAKE_MAX_GRID);
    fake_cuda.last_grid[axis] = grid[axis];
  }
  uint64_t threads = (uint64_t)block_x * block_y * block_z;
  CHECK(threads >= 1 && threads <= FAKE_MAX_KERNEL_THREADS && block_z <= FAKE_MAX_BLOCK_Z);

  int64_t count = *parameters[2], factor = *parameters[3];
  size_t bytes = (size_t)count * sizeof(int64_t);
  struct buffer *y = buffer_at((uint64_t)*parameters[0], bytes), *x = buffer_at((uint64_t)*parameters[1], bytes);
  enqueue(stream, (struct work){KERNEL, y, x, .count = count, .factor = factor});
  fake_cuda.launches++;
  fake_cuda.last_device = (int)(function->context - primary_contexts);
  return SUCCESS;
}
