// Moves matrices to the device and back, and reports the times as polyopt's launcher does. A kernel is written as
//
//   for (open_device(..); next_pass();) { upload; start_kernels; call; stop_kernels; download }
//
// The first of the two passes keeps no result and counts as start-up, since the libraries load their code on first use.
#ifndef OFFLOAD_H
#define OFFLOAD_H

#include "libraries.h"

#include <stdbool.h>
#include <string.h>
#include <time.h>

typedef enum { BLAS_ONLY, WITH_SOLVER } Libraries;
typedef enum { NOT_STARTED, WARM_UP, MEASURED } Pass;
enum { MOST_BUFFERS = 4 };

static struct {
    void *blas, *solver;
    void *buffers[MOST_BUFFERS];
    int buffer_count;
    Pass pass;
    double opened, pass_started, kernels_started, kernel_seconds;
} device;

static inline double now(void) {
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline void open_device(Libraries libraries) {
    device.opened = now();
    const Release *release = open_runtime();
    int count = 0;
    if (TRY(cudaGetDeviceCount, &count) != 0 || count == 0)
        unavailable("there is no CUDA device with a driver for ", release->runtime);
    open_library(release->blas);
    CALL(cublasCreate_v2, &device.blas);
    if (libraries == WITH_SOLVER) {
        open_library(release->solver);
        CALL(cusolverDnCreate, &device.solver);
    }
}

static inline void report_times(void) {
    const double transfers = now() - device.pass_started - device.kernel_seconds;
    const char *wanted = getenv("POLYOPT_TIMES");
    if (wanted && strcmp(wanted, "1") == 0)
        (void)fprintf(stderr, "polyopt: times: cuda startup=%.9f transfers=%.9f kernels=%.9f launches=1\n",
                      device.pass_started - device.opened, transfers, device.kernel_seconds);
}

static inline bool next_pass(void) {
    while (device.buffer_count > 0)
        CALL(cudaFree, device.buffers[--device.buffer_count]);
    if (device.pass == MEASURED) {
        report_times();
        return false;
    }
    device.pass = device.pass == NOT_STARTED ? WARM_UP : MEASURED;
    device.pass_started = now();
    return true;
}

// The buffer lasts until the end of the pass.
static inline void *allocate(size_t bytes) {
    require_success("the count of buffers", device.buffer_count == MOST_BUFFERS);
    CALL(cudaMalloc, &device.buffers[device.buffer_count], bytes);
    return device.buffers[device.buffer_count++];
}

static inline size_t bytes_of(int rows, int columns) {
    return sizeof(real) * (size_t)rows * (size_t)columns;
}

// The libraries see the transpose of what is uploaded.
static inline real *upload(const real *matrix, int rows, int columns) {
    real *copy = allocate(bytes_of(rows, columns));
    CALL(cudaMemcpy, copy, matrix, bytes_of(rows, columns), HOST_TO_DEVICE);
    return copy;
}

static inline void download(real *matrix, const real *copy, int rows, int columns) {
    if (device.pass == MEASURED)
        CALL(cudaMemcpy, matrix, copy, bytes_of(rows, columns), DEVICE_TO_HOST);
}

static inline void transpose(int n, real *to, const real *from) {
    const real one = 1, zero = 0;
    CALL(BLAS(geam), device.blas, TRANSPOSED, AS_IS, n, n, &one, from, n, &zero, to, n, to, n);
}

static inline void start_kernels(void) {
    CALL(cudaDeviceSynchronize, );
    device.kernels_started = now();
}

static inline void stop_kernels(void) {
    CALL(cudaDeviceSynchronize, );
    device.kernel_seconds = now() - device.kernels_started;
}

// cuSOLVER leaves the place of a bad pivot or argument on the device.
static inline void require_factored(const int *info_on_device) {
    int info = 0;
    CALL(cudaMemcpy, &info, info_on_device, sizeof info, DEVICE_TO_HOST);
    require_success("the factorisation's info", info);
}

#endif
