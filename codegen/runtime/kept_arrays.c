// Keeps the arrays of a session, on the device and on the host, for later sessions.
#include "backend.h"

static void free_array(struct gpu_session *session, const struct array *array) {
  if (array->memory.cuda_like)
    session->backend->free(session, array);
  free(array->host_block); // NOLINT(clang-analyzer-unix.Malloc): no two arrays share a block
}

static struct array take_kept_at(struct device *device, i64 position) {
  struct array array = device->kept[position];
  for (device->kept_count--; position < device->kept_count; position++)
    device->kept[position] = device->kept[position + 1];
  return array;
}

// Returns one without memory if none fits well.
static struct array take_kept_array(struct device *device, usize bytes) {
  struct array array = {.capacity = bytes};
  acquire(&device->keeping);
  for (i64 position = 0; position < device->kept_count && !array.memory.cuda_like; position++)
    if (device->kept[position].capacity >= bytes && device->kept[position].capacity / 2 <= bytes)
      array = take_kept_at(device, position);
  release(&device->keeping);
  array.bytes = bytes;
  return array;
}

static usize kept_bytes(const struct device *device) {
  usize bytes = 0;
  for (i64 position = 0; position < device->kept_count; position++)
    bytes += device->kept[position].capacity;
  return bytes;
}

// A failure may be for want of memory, so nothing stays after one.
static void keep_or_free_arrays(struct gpu_session *session) {
  struct device *device = session->module->device;
  _Bool keeps = session->backend->may_keep_arrays && !failed(&session->failure);
  acquire(&device->keeping);
  for (i64 index = 0; index < session->array_count; index++) {
    const struct array *array = &session->arrays[index];
    if (!keeps || array->capacity > MAX_KEPT_BYTES) {
      free_array(session, array);
      continue;
    }
    while (device->kept_count > 0 &&
           (device->kept_count == MAX_KEPT_ARRAYS || kept_bytes(device) + array->capacity > MAX_KEPT_BYTES)) {
      struct array oldest = take_kept_at(device, 0);
      free_array(session, &oldest);
    }
    device->kept[device->kept_count++] = *array;
  }
  while (!keeps && device->kept_count > 0)
    free_array(session, &device->kept[--device->kept_count]);
  release(&device->keeping);
}
