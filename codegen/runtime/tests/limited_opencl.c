// Stands before the real OpenCL library, and answers with zeros to the query that HIDDEN_DEVICE_INFO names.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int32_t clGetDeviceInfo(void *device, uint32_t what, size_t capacity, void *value, size_t *bytes) {
  __typeof__(clGetDeviceInfo) *real = dlsym(RTLD_NEXT, "clGetDeviceInfo");
  int32_t result = real(device, what, capacity, value, bytes);
  const char *hidden = getenv("HIDDEN_DEVICE_INFO");
  if (hidden && strtoul(hidden, NULL, 0) == what)
    memset(value, 0, capacity);
  return result;
}
