// What sessions ask of a back end. Every operation reports a failure by filling in a reason.
#ifndef POLYOPT_BACKEND_H
#define POLYOPT_BACKEND_H

#include "gpu.h"
#include "libc.h"
#include "lock.h"
#include "reason.h"

enum { DIMENSIONS = 3, DEVICE_NAME_CAPACITY = 255, MAX_PENDING_EVENTS = 256 };

// Allocating takes as long as sending a few megabytes. What is kept for that reason is lost to the program.
enum { MAX_KEPT_ARRAYS = 32, MAX_KEPT_BYTES = 256 << 20 };

struct array {
  union {
    u64 cuda_like;
    void *opencl;
  } memory;
  usize bytes, capacity;
  char *host_block, *host_copy; // the copy lies within the block
};

struct device {
  union {
    i32 cuda_like;
    void *opencl;
  } handle;
  const struct cuda_like *api;
  void *platform, *context; // OpenCL's; the context is made on first use and kept until the process ends
  _Bool is_in_use;          // sessions may be reading the limits, which must then not be written
  _Bool has_watchdog, has_slow_doubles;
  i64 max_grid[DIMENSIONS], max_threads, shared_bytes;
  char name[DEVICE_NAME_CAPACITY + 1];

  // A reset by the program takes the sentinel, an allocation of ours, along with all modules and kept arrays.
  u64 sentinel, sentinel_id;
  i64 resets;

  struct lock keeping;
  struct array kept[MAX_KEPT_ARRAYS]; // oldest first
  i64 kept_count;
};

struct driver {
  _Bool was_tried;
  struct reason failure;
  struct device *devices;
  i64 device_count;
};

struct kernel {
  void *handle;
};

// An image on the device that was chosen for it, or the reason why there is none.
struct module {
  struct reason failure;
  struct device *device;
  void *handle, *code_copy;
  i64 resets; // the device's, when it was loaded
  struct lock launching;
  struct kernel kernels[];
};

// What a thread had chosen before the launcher's calls.
struct thread_choices {
  i32 device, capture_mode;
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
  struct thread_choices previous;
  struct array *arrays;
  i64 array_count;
  struct times *times; // null unless they were asked for
};

struct launch {
  const struct kernel *kernel;
  usize grid[DIMENSIONS], threads;
  const i64 *arguments;
  i64 argument_count;
};

struct backend {
  const char *name;
  const char *library_names;
  _Bool may_keep_arrays;
  // Finds the library's functions and lists the devices.
  void (*start)(struct driver *driver, void *library);
  // Fills in the device's name and limits, and fails if it cannot meet the flags.
  void (*inspect)(struct device *device, i64 flags, struct reason *failure);
  // Loads the image on the module's device. A failure leaves nothing behind.
  void (*load)(struct module *module, const struct gpu_image *image, i64 flags, struct reason *failure);
  // Whether what was loaded on the device is gone. May be null.
  _Bool (*was_reset)(struct device *device, struct reason *failure);
  void (*begin)(struct gpu_session *session);
  // Of the array's capacity.
  void (*allocate)(struct gpu_session *session, struct array *array);
  void (*upload)(struct gpu_session *session, const struct array *array, const void *host);
  void (*launch)(struct gpu_session *session, const struct launch *launch);
  // Waits after a failure too.
  void (*wait)(struct gpu_session *session);
  void (*download)(struct gpu_session *session, const struct array *array);
  // No work may be pending for these two.
  void (*free)(struct gpu_session *session, const struct array *array);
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

static inline void ensure_block_fits(const struct gpu_kernel *kernel, i64 threads, i64 shared_bytes,
                                     struct reason *failure) {
  if (failed(failure) || (kernel->threads <= threads && kernel->shared_bytes <= shared_bytes))
    return;
  _Bool lacks_threads = kernel->threads > threads;
  say_number(failure, "a block may have ", lacks_threads ? threads : shared_bytes);
  say(failure, lacks_threads ? " threads, and " : " bytes of shared memory, and ");
  say(failure, kernel->name);
  say_number(failure, " needs ", lacks_threads ? kernel->threads : kernel->shared_bytes);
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
