// The parts of the CUDA runtime, cuBLAS and cuSOLVER that are used. They are looked up when the program runs, so it
// builds where they are not installed.
#ifndef LIBRARIES_H
#define LIBRARIES_H

#include "../driver/prototypes.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

#ifdef REAL_IS_FLOAT
#define BLAS(routine) cublasS##routine
#define SOLVER(routine) cusolverDnS##routine
#else
#define BLAS(routine) cublasD##routine
#define SOLVER(routine) cusolverDnD##routine
#endif

typedef enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2 } Direction;
typedef enum { AS_IS = 0, TRANSPOSED = 1 } Operation;
typedef enum { LOWER = 0, UPPER = 1 } Triangle;

// Each returns 0 for success. Matrices are stored by column.
int cudaGetDeviceCount(int *count);
int cudaMalloc(void **address, size_t bytes);
int cudaFree(void *address);
int cudaMemcpy(void *to, const void *from, size_t bytes, Direction direction);
int cudaDeviceSynchronize(void);

int cublasCreate_v2(void **handle);
int BLAS(gemm_v2)(void *handle, Operation on_a, Operation on_b, int rows, int columns, int depth, const real *alpha,
                  const real *a, int a_stride, const real *b, int b_stride, const real *beta, real *c, int c_stride);
int BLAS(syrk_v2)(void *handle, Triangle triangle, Operation on_a, int n, int depth, const real *alpha, const real *a,
                  int a_stride, const real *beta, real *c, int c_stride);
int BLAS(geam)(void *handle, Operation on_a, Operation on_b, int rows, int columns, const real *alpha, const real *a,
               int a_stride, const real *beta, const real *b, int b_stride, real *c, int c_stride);

int cusolverDnCreate(void **handle);
int SOLVER(getrf_bufferSize)(void *handle, int rows, int columns, real *a, int stride, int *work_count);
int SOLVER(getrf)(void *handle, int rows, int columns, real *a, int stride, real *work, int *pivots, int *info);
int SOLVER(potrf_bufferSize)(void *handle, Triangle triangle, int n, real *a, int stride, int *work_count);
int SOLVER(potrf)(void *handle, Triangle triangle, int n, real *a, int stride, real *work, int work_count, int *info);

#define NAME_OF(function) #function
#define TRY(function, ...) ((__typeof__(function) *)look_up(NAME_OF(function)))(__VA_ARGS__)
#define CALL(function, ...) require_success(NAME_OF(function), TRY(function, __VA_ARGS__))

typedef struct {
    const char *runtime, *blas, *solver;
} Release;

static const Release CUDA_13 = {"libcudart.so.13", "libcublas.so.13", "libcusolver.so.12"};
static const Release CUDA_12 = {"libcudart.so.12", "libcublas.so.12", "libcusolver.so.11"};

// The harness reports this exit status as `unavailable`.
static inline _Noreturn void unavailable(const char *why, const char *detail) {
    (void)fprintf(stderr, "%s%s\n", why, detail);
    exit(EX_UNAVAILABLE);
}

static inline void require_success(const char *what, int status) {
    if (status == 0)
        return;
    (void)fprintf(stderr, "error: %s gave %d\n", what, status);
    exit(EXIT_FAILURE);
}

static inline void *look_up(const char *name) {
    static void *everything_loaded;
    if (!everything_loaded)
        everything_loaded = dlopen(NULL, RTLD_LAZY);
    void *function = everything_loaded ? dlsym(everything_loaded, name) : NULL;
    if (!function)
        unavailable("the CUDA libraries lack ", name);
    return function;
}

static inline void open_library(const char *name) {
    if (!dlopen(name, RTLD_LAZY | RTLD_GLOBAL))
        unavailable("a CUDA library is not in LD_LIBRARY_PATH: ", dlerror());
}

// Opens the runtime of the newest release that is installed.
static inline const Release *open_runtime(void) {
    if (dlopen(CUDA_13.runtime, RTLD_LAZY | RTLD_GLOBAL))
        return &CUDA_13;
    if (dlopen(CUDA_12.runtime, RTLD_LAZY | RTLD_GLOBAL))
        return &CUDA_12;
    unavailable("the libraries of CUDA 12 or 13 were not found", "; name their folder in LD_LIBRARY_PATH");
}

#endif
