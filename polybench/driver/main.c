// The one `main` of all kernels.
//
//   PROGRAM stock|irregular FILE SIZE=VALUE..   runs the kernel once, prints a line of JSON about the run, and
//                                               saves all arrays in FILE unless that is -
//   PROGRAM dump FILE SIZE=VALUE..              prints the arrays saved in FILE as PolyBench would
#include "driver.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#ifdef POLYBENCH_NO_FLUSH_CACHE
static const long FLUSH_BYTES = 0;
#else
// As much as PolyBench reads before it starts its timer.
static const long FLUSH_BYTES = 32770L * 1024;
#endif
enum { CACHE_LINE = 64 };

static const char *mode;
static const char *arrays_path;
static char **sizes;
static struct timespec started;
static long earlier_faults;

void fail(const char *what, const char *subject) {
    (void)fprintf(stderr, "%s %s\n", what, subject);
    exit(EXIT_FAILURE);
}

int size_named(const char *name) {
    const size_t length = strlen(name);
    for (char **size = sizes; *size; size++)
        if (strncmp(*size, name, length) == 0 && (*size)[length] == '=')
            return (int)strtol(*size + length + 1, NULL, 10);
    fail("no value for the size", name);
}

bool stock_inputs(void) {
    return strcmp(mode, "irregular") != 0;
}

// Writes first, since untouched pages all share one frame; then reads, to leave the caches clean.
static void flush_caches(void) {
    void *buffer = mmap(NULL, FLUSH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED)
        fail("no memory for", "the cache flush");
    (void)madvise(buffer, FLUSH_BYTES, MADV_HUGEPAGE);
    volatile char *bytes = buffer;
    for (long at = 0; at < FLUSH_BYTES; at += CACHE_LINE)
        bytes[at] = 1;
    for (long at = 0; at < FLUSH_BYTES; at += CACHE_LINE)
        (void)bytes[at];
}

static long page_faults(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_minflt : 0;
}

bool start_kernel(void) {
    if (strcmp(mode, "dump") == 0) {
        load_arrays(arrays_path);
        open_dump();
        return false;
    }
    if (FLUSH_BYTES > 0)
        flush_caches();
    // The first write to a file is slow, and a kernel that reports its times on a device should not pay for it.
    (void)fputc('\n', stderr);
    earlier_faults = page_faults();
    (void)feclearexcept(FE_UNDERFLOW);
    (void)clock_gettime(CLOCK_MONOTONIC, &started);
    return true;
}

void stop_kernel(void) {
    struct timespec stopped;
    (void)clock_gettime(CLOCK_MONOTONIC, &stopped);
    const bool underflow = fetestexcept(FE_UNDERFLOW) != 0;
    const long faults = page_faults() - earlier_faults;
    const double seconds =
        (double)(stopped.tv_sec - started.tv_sec) + (double)(stopped.tv_nsec - started.tv_nsec) / 1e9;

    if (strcmp(arrays_path, "-") != 0)
        save_arrays(arrays_path);
    printf("\n{\"seconds\": %.9f, \"peak_bytes\": %ld, ", seconds, peak_resident_bytes() - FLUSH_BYTES);
    printf("\"digest\": %" PRIu64 ", \"page_faults\": %ld, ", digest_of_arrays(), faults);
    printf("\"underflow\": %s, \"overrun\": \"%s\", ", underflow ? "true" : "false", overrun_array());
    describe_arrays();
    puts("}");
}

int main(int argc, char **argv) {
    if (argc < 3)
        fail("usage: PROGRAM", "stock|irregular|dump FILE SIZE=VALUE..");
    mode = argv[1];
    arrays_path = argv[2];
    sizes = argv + 3;
    benchmark();
    close_dump();
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write", "the output");
    return EXIT_SUCCESS;
}
