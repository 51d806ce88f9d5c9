// Prints the most that one core does in a second, as JSON: operations on each type, and bytes read from memory.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifdef __AVX512F__
#define VECTOR_BYTES 64
#elif defined __AVX__
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#define VECTOR __attribute__((vector_size(VECTOR_BYTES)))
// Without it, clang splits 512-bit vectors for some CPUs.
#ifdef __clang__
#define PROBE __attribute__((noinline, min_vector_width(8 * VECTOR_BYTES))) static double
#else
#define PROBE __attribute__((noinline)) static double
#endif

// Twelve chains hide the latency of two or three pipes, and fit in sixteen registers. Prefetchers follow eight streams.
enum { CHAINS = 12, STEPS = 1 << 19, STREAMS = 8, MEMORY_BYTES = 1 << 28, TRIALS = 12 };

static volatile int one = 1, sink;
static char *memory;

// Two operations in each lane and step. Each probe returns how much it did.
#define ARITHMETIC(type, step)                                                                                         \
    PROBE on_##type(void) {                                                                                            \
        type VECTOR x[CHAINS], a = {0};                                                                                \
        a += (type)one;                                                                                                \
        for (int chain = 0; chain < CHAINS; chain++)                                                                   \
            x[chain] = a * (type)one;                                                                                  \
        for (int turn = 0; turn < STEPS; turn++)                                                                       \
            _Pragma("GCC unroll 12") for (int chain = 0; chain < CHAINS; chain++) x[chain] = (step);                   \
        for (int chain = 0; chain < CHAINS; chain++)                                                                   \
            a += x[chain];                                                                                             \
        for (size_t lane = 0; lane < sizeof a / sizeof a[0]; lane++)                                                   \
            sink = a[lane] > 0;                                                                                        \
        return 2.0 * STEPS * CHAINS * sizeof a / sizeof a[0];                                                          \
    }

ARITHMETIC(double, a + a * x[chain])
ARITHMETIC(float, a + a * x[chain])
ARITHMETIC(unsigned, (x[chain] + a) ^ a)

PROBE on_memory(void) {
    const unsigned VECTOR *vectors = (void *)memory;
    const long length = MEMORY_BYTES / VECTOR_BYTES / STREAMS;
    unsigned VECTOR sum = {0};
    for (long at = 0; at < length; at++)
        for (int stream = 0; stream < STREAMS; stream++)
            sum += vectors[stream * length + at];
    for (size_t lane = 0; lane < sizeof sum / sizeof sum[0]; lane++)
        sink = sum[lane] > 0;
    return MEMORY_BYTES;
}

static double now(void) {
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double best_rate(double (*probe)(void)) {
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double start = now(), done = probe(), rate = done / (now() - start);
        best = rate > best ? rate : best;
    }
    return best;
}

int main(void) {
    memory = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        perror("mmap");
        return 1;
    }
    (void)madvise(memory, MEMORY_BYTES, MADV_HUGEPAGE);
    memset(memory, one, MEMORY_BYTES);
    printf("{\"double\": %.4g, \"float\": %.4g, ", best_rate(on_double), best_rate(on_float));
    printf("\"int\": %.4g, \"memory\": %.4g}\n", best_rate(on_unsigned), best_rate(on_memory));
}
