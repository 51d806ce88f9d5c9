// What the programs of this suite share. Each times its kernel, and prints sums of what that wrote.
#ifndef EVERYDAY_H
#define EVERYDAY_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if defined(MINI_DATASET)
#define SIXTEENTHS 1
#elif defined(SMALL_DATASET)
#define SIXTEENTHS 3
#elif defined(MEDIUM_DATASET)
#define SIXTEENTHS 7
#elif defined(EXTRALARGE_DATASET)
#define SIXTEENTHS 28
#else
#define SIXTEENTHS 16
#endif

// A kernel knows neither its caller nor its sizes, as in a library.
#define KERNEL __attribute__((noinline))

static inline int unknown(int value) {
    volatile int hidden = value;
    return hidden;
}

// A length for this data set, given that for LARGE.
static inline int scaled(int large) { return unknown(large * SIXTEENTHS / 16); }

// From 0 to 1.
static inline double noise(void) {
    static unsigned state = 1;
    state = state * 1664525 + 1013904223;
    return (state >> 12) / 1048576.0;
}

static inline void *allocated(size_t count, size_t bytes) {
    void *memory = calloc(count, bytes);
    if (!memory)
        abort();
    return memory;
}

static inline double *numbers(size_t count) {
    double *values = (double *)allocated(count, sizeof(double));
    for (size_t at = 0; at < count; at++)
        values[at] = noise();
    return values;
}

static inline double **rows_of_numbers(int rows, int columns) {
    double **table = (double **)allocated(rows, sizeof(double *));
    for (int row = 0; row < rows; row++)
        table[row] = numbers(columns);
    return table;
}

static inline double seconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#define TIMED(...)                                       \
    do {                                                 \
        double start = seconds();                        \
        __VA_ARGS__;                                     \
        printf("kernel took %.6f s\n", seconds() - start); \
    } while (0)

// One line for each stretch, with few enough digits for a compiler that fuses other multiply-adds.
static inline void print_sums(const double *values, size_t count) {
    enum { STRETCH = 4096 };
    for (size_t first = 0; first < count; first += STRETCH) {
        double sum = 0;
        for (size_t at = first; at < count && at < first + STRETCH; at++)
            sum += values[at] * (double)(1 + at % 7);
        printf("%.8e\n", sum);
    }
}

#endif
