// What only the stand-in for libcuda has: a stack of contexts for each thread, and CUDA's limits.
#include "fake_vendor.h"

#include <string.h>

static const int max_grid[] = {INT32_MAX, UINT16_MAX, UINT16_MAX};

const int fake_backend = BACKEND_CUDA;
const char fake_image[] = ".visible .entry " FAKE_KERNEL_NAME;
const int first_handle = 100; // handles are not ordinals

static struct context own_context;
static _Thread_local struct context *context_stack[CAPACITY];
static _Thread_local int context_depth;

void fake_enter_own_context(void) { context_stack[context_depth++] = &own_context; }

int fake_is_in_own_context(void) {
  return context_depth == 1 && context_stack[0] == &own_context && capture_mode == 0;
}

int fake_has_last_error(void) { return 0; } // the driver API keeps none

struct context *current_context(void) {
  CHECK(context_depth > 0);
  struct context *context = context_stack[context_depth - 1];
  CHECK(context != &own_context);
  return context;
}

void check_image(const char *image) { (void)image; }

int may_come_first(const char *function) { return strcmp(function, "cuInit") == 0; }

int axis_fits(int axis, unsigned grid, unsigned block) {
  (void)block;
  return grid <= (unsigned)max_grid[axis];
}

int cuGetErrorName(int error, const char **name) {
  *name = error == UNKNOWN ? "CUDA_ERROR_UNKNOWN" : error == NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : NULL;
  return *name ? SUCCESS : INVALID_VALUE;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  CALL;
  int major = ordinal_of(device) == 0 && fake_driver.is_old ? 6 : 9;
  int is_for_display = ordinal_of(device) == 0 && fake_driver.is_for_display;
  // The largest block and grid, the watchdog, the major compute capability, and floats for each double.
  const int values[] = {[2] = 1024,   [5] = max_grid[0],          max_grid[1], max_grid[2], [17] = is_for_display,
                        [75] = major, [87] = is_for_display ? 64 : 2};
  CHECK(attribute >= 0 && attribute <= 87 && (values[attribute] != 0 || attribute == 17));
  *value = values[attribute];
  return SUCCESS;
}

int cuDevicePrimaryCtxRetain(struct context **context, int device) {
  CALL;
  *context = &device_contexts[ordinal_of(device)];
  (*context)->references++;
  return SUCCESS;
}

// The last release would destroy the context.
int cuDevicePrimaryCtxRelease_v2(int device) {
  CALL_THAT_TAKES_EFFECT;
  int references = --device_contexts[ordinal_of(device)].references;
  CHECK(references > 0 || (references == 0 && fake_driver.live_buffers == 0));
  return result;
}

int cuPointerGetAttribute(uint64_t *value, int attribute, uint64_t address) {
  CALL;
  CHECK(attribute == 7 && current_context());
  *value = buffer_id(address);
  return *value ? SUCCESS : INVALID_VALUE;
}

int cuCtxPushCurrent_v2(struct context *context) {
  CALL;
  CHECK(context && context->references > 0 && context_depth < CAPACITY);
  context_stack[context_depth++] = context;
  fake_driver.entered_contexts++;
  return SUCCESS;
}

int cuCtxPopCurrent_v2(struct context **context) {
  CALL_THAT_TAKES_EFFECT;
  *context = current_context();
  context_depth--;
  fake_driver.entered_contexts--;
  return result;
}
