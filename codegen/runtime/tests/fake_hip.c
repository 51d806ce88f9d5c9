// What only the stand-in for libamdhip64 has: a current device and a last error for each thread, and HIP's limits.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "fake_vendor.h"

#include <dlfcn.h>
#include <string.h>

// The program's own device is one that the launcher is not shown, so that any use of it is caught.
enum { OWN_DEVICE = CAPACITY - 1 };

static const int max_grid[] = {INT32_MAX, UINT16_MAX, UINT16_MAX};

const int fake_backend = BACKEND_HIP;
const char fake_image[] = "__CLANG_OFFLOAD_BUNDLE__";
const int first_handle = 0;

static _Thread_local int current_device;

void fake_enter_own_context(void) { current_device = OWN_DEVICE; }

int fake_is_in_own_context(void) { return current_device == OWN_DEVICE && capture_mode == 0; }

int fake_has_last_error(void) { return last_error != SUCCESS; }

struct context *current_context(void) { return &device_contexts[ordinal_of(current_device)]; }

// ROCm 6.0 to 6.3 would read its file again.
void check_image(const char *image) {
  Dl_info file;
  CHECK(!dladdr(image, &file));
}

int may_come_first(const char *function) {
  return strcmp(function, "hipInit") == 0 || strcmp(function, "hipRuntimeGetVersion") == 0;
}

int axis_fits(int axis, unsigned grid, unsigned block) {
  return grid <= (unsigned)max_grid[axis] && (uint64_t)grid * block <= UINT32_MAX;
}

const char *hipGetErrorName(int error) { return error == NO_DEVICE ? "hipErrorNoDevice" : "hipErrorUnknown"; }

int hipGetLastError(void) {
  int error = last_error;
  last_error = SUCCESS;
  return error;
}

int hipRuntimeGetVersion(int *version) {
  CALL;
  *version = fake_driver.is_old ? 50731921 : 60032830;
  return SUCCESS;
}

int hipDeviceGetAttribute(int *value, int attribute, int device) {
  CALL;
  int has_watchdog = ordinal_of(device) == 0 && fake_driver.is_for_display;
  // The watchdog, the largest block and the largest grid.
  const int values[] = {[18] = has_watchdog, [26] = 1024, [29] = max_grid[0], max_grid[1], max_grid[2]};
  CHECK(attribute == 18 || attribute == 26 || (attribute >= 29 && attribute <= 31));
  *value = values[attribute];
  return SUCCESS;
}

int hipGetDevice(int *device) {
  CALL;
  *device = current_device;
  return SUCCESS;
}

int hipSetDevice(int device) {
  CALL_THAT_TAKES_EFFECT;
  if (device == OWN_DEVICE)
    current_device = device;
  else if (result == SUCCESS)
    current_device = ordinal_of(device);
  return result;
}
