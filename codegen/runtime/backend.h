// What sessions ask of a back end. Every operation reports a failure by filling in a reason.
#ifndef POLYOPT_BACKEND_H
#define POLYOPT_BACKEND_H

#include "gpu.h"
#include "libc.h"
#include "lock.h"
#include "reason.h"

enum { DIMENSIONS = 3, DEVICE_NAME_CAPACITY = 255, MAX_PENDING_EVENTS = 256 };

struct device {
  union {
    i32 cuda_like;
    void *opencl;
  } handle;
  const struct cuda_like *api;
  void *platform;
  void *context;   // made on first use and kept until the process ends
  _Bool is_in_use; // sessions may be reading the limits, which must then not be written
  i64 max_grid[DIMENSIONS], max_block[DIMENSIONS];
  char name[DEVICE_NAME_CAPACITY + 1];
};

struct driver {
  _Bool was_tried;
  struct reason failure;
  struct device *devices;
  i64 device_count;
};

struct kernel {
  void *handle;
  i64 max_threads;
};

// An image on the device that was chosen for it, or the reason why there is none.
struct module {
  struct reason failure;
  struct device *device;
  void *handle;
  struct lock launching;
  struct kernel kernels[];
};

struct array {
  union {
    u64 cuda_like;
    void *opencl;
  } memory;
  usize bytes;
  char *host_block, *host_copy; // the copy lies within the block
};

struct gpu_session {
  const struct backend *backend;
  const struct gpu_image *image;
  struct module *module;
  i64 flags;
  struct reason failure;
  void *queue;
  void *pending_events[MAX_PENDING_EVENTS];
  i64 pending_event_count;
  _Bool has_entered_device;
  i32 previous_device;
  struct array *arrays;
  i64 array_count;
  struct times *times; // null unless they were asked for
};

struct launch {
  const struct kernel *kernel;
  usize grid[DIMENSIONS], block[DIMENSIONS];
  const i64 *arguments;
  i64 argument_count;
};

struct backend {
  const char *name;
  const char *library_names;
  // Finds the library's functions and lists the devices.
  void (*start)(struct driver *driver, void *library);
  // Fills in the device's name and limits, and fails if it cannot meet the flags.
  void (*inspect)(struct device *device, i64 flags, struct reason *failure);
  // Loads the image on the module's device. A failure leaves nothing behind.
  void (*load)(struct module *module, const struct gpu_image *image, i64 flags, struct reason *failure);
  void (*begin)(struct gpu_session *session);
  void (*allocate)(struct gpu_session *session, struct array *array, const void *host);
  void (*launch)(struct gpu_session *session, const struct launch *launch);
  void (*wait)(struct gpu_session *session);
  void (*download)(struct gpu_session *session, const struct array *array);
  // Waits for the device and releases all that the session has on it, however far it got.
  void (*end)(struct gpu_session *session);
};

static inline void *find_function(struct driver *driver, void *library, const char *name) {
  void *function = dlsym(library, name);
  if (!function && !failed(&driver->failure)) {
    say(&driver->failure, "the driver lacks ");
    say(&driver->failure, name);
  }
  return function;
}

// Returns a new, zeroed device at the end of the driver's list, or null.
static inline struct device *add_device(struct driver *driver) {
  usize bytes = (usize)(driver->device_count + 1) * sizeof(struct device);
  struct device *devices = allocated(realloc(driver->devices, bytes), &driver->failure);
  if (!devices)
    return NULL;
  driver->devices = devices;
  devices[driver->device_count] = (struct device){0};
  return &devices[driver->device_count++];
}

#endif
