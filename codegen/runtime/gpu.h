// The calls that generated code makes to run a region on a GPU.
//
// A region opens a session, adds its arrays, launches kernels, downloads what was written and closes
// the session. The first failure sticks: later calls do nothing and `download` returns null, so the
// caller tests once, before it changes host memory, and can still run the CPU version.
#ifndef POLYOPT_GPU_H
#define POLYOPT_GPU_H

typedef __INT64_TYPE__ i64;

enum { BACKEND_CUDA = 0, BACKEND_OPENCL = 1, BACKEND_HIP = 2, BACKEND_COUNT = 3 };

enum {
  SESSION_TRACE = 1,        // say on stderr why a back end was passed over
  SESSION_REAL_GPU = 2,     // pass over devices that are not GPUs
  SESSION_NEEDS_DOUBLE = 4, // the kernels compute in double
  SESSION_NEEDS_FLOAT = 8,  // the kernels compute in float, which must round as the CPU's does
  SESSION_FAST_DOUBLE = 16, // at this size they pay only where doubles are about as fast as floats
};

struct gpu_kernel {
  const char *name;
  i64 threads, shared_bytes; // of a block
};

// One region's kernels for one back end. Each kernel takes a global pointer for every array of the
// session, in the order they were added, and then its 64-bit integer arguments.
struct gpu_image {
  const void *code; // PTX with a closing zero, SPIR-V, or a clang offload bundle of AMD code objects
  i64 bytes;
  const struct gpu_kernel *kernels;
  i64 kernel_count;
  void *loaded; // null at start; the launcher keeps the loaded module here
};

struct gpu_session;

// Returns null if no device of this back end can run the image.
struct gpu_session *polyopt_v2_gpu_open(i64 backend, struct gpu_image *image, i64 flags);

// Adds a device array of `bytes` bytes, which may be 0, filled from `host` unless that is null. The copy
// may happen later, so `host` must stay as it is until a `download` has succeeded or `close` has returned.
void polyopt_v2_gpu_add_array(struct gpu_session *session, const void *host, i64 bytes);

// Returns the host copy of an array, or null. `upload` sends what has been stored there.
void *polyopt_v2_gpu_host_copy(struct gpu_session *session, i64 array);
void polyopt_v2_gpu_upload(struct gpu_session *session, i64 array);

// `grid` is the number of blocks in x, y and z. Each block has its own share of the work, so a grid beyond the
// device's limits fails the session. A grid with no blocks launches nothing.
void polyopt_v2_gpu_launch(struct gpu_session *session, i64 kernel, const i64 *grid, const i64 *arguments,
                           i64 argument_count);

// Waits for all launches and returns the host copy of an array, which lives until `close`. Returns null
// if anything in the session has failed.
const void *polyopt_v2_gpu_download(struct gpu_session *session, i64 array);

void polyopt_v2_gpu_close(struct gpu_session *session);

#endif
