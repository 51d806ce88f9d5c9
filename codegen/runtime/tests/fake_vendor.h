// What fake_driver.c and one vendor's part of a stand-in give each other.
#ifndef POLYOPT_FAKE_VENDOR_H
#define POLYOPT_FAKE_VENDOR_H

#include "../gpu.h"
#include "check.h"
#include "fake_driver.h"

enum { SUCCESS = 0, INVALID_VALUE = 1, NO_DEVICE = 100, NOT_FOUND = 500, UNKNOWN = 999 };
enum { CAPACITY = 64 };

struct context {
  int references, resets;
};

extern struct context device_contexts[CAPACITY];
extern _Thread_local int last_error, capture_mode;

int enter(const char *function);
void leave(const int *result);
// 0 if there is no such buffer.
uint64_t buffer_id(uint64_t address);

// A call that gives something up does so even when it reports an error, as of an earlier launch.
#define CALL_THAT_TAKES_EFFECT const int result __attribute__((cleanup(leave))) = enter(__func__)
#define CALL \
  CALL_THAT_TAKES_EFFECT; \
  if (result != SUCCESS) \
  return result

// The vendor's part.
extern const int first_handle;
struct context *current_context(void);
void check_image(const char *image);
int may_come_first(const char *function);
int axis_fits(int axis, unsigned grid, unsigned block);

static inline int ordinal_of(int device) {
  CHECK(device >= first_handle && device < first_handle + fake_driver.device_count);
  return device - first_handle;
}

#endif
