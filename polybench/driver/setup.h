// The words in which setups/KERNEL.c states a kernel's arrays and inputs.
#ifndef SETUP_H
#define SETUP_H

#include "driver.h"
#include "prototypes.h"

#define ELEMENT_REAL _Generic((real)0, double: ELEMENT_DOUBLE, float: ELEMENT_FLOAT, int: ELEMENT_INT)

#define VECTOR(name, a) real *const name = new_array(#name, ELEMENT_REAL, (Shape){1, {a}})
#define MATRIX(name, a, b) real(*const name)[b] = new_array(#name, ELEMENT_REAL, (Shape){2, {a, b}})
#define CUBE(name, a, b, c) real(*const name)[b][c] = new_array(#name, ELEMENT_REAL, (Shape){3, {a, b, c}})

// `value` is an expression in the indices i, j and k.
#define FILL_VECTOR(array, value)                  \
    for (long i = 0; i < extent_of(array, 0); i++) \
        (array)[i] = (real)(value)
#define FILL_MATRIX(array, value)                                         \
    for (long i = 0; i < extent_of(array, 0); i++)                        \
        for (long j = 0, columns = extent_of(array, 1); j < columns; j++) \
            (array)[i][j] = (real)(value)
#define FILL_CUBE(array, value)                                           \
    for (long i = 0; i < extent_of(array, 0); i++)                        \
        for (long j = 0; j < extent_of(array, 1); j++)                    \
            for (long k = 0, depth = extent_of(array, 2); k < depth; k++) \
                (array)[i][j][k] = (real)(value)

// The kernel's object file defines one of two functions, so both are weak.
#pragma weak call_with_constants
#define TIMED(kernel, ...)                                      \
    do {                                                        \
        extern __typeof__(kernel) kernel __attribute__((weak)); \
        if (!call_with_constants && !(kernel))                  \
            fail("the object file does not define", #kernel);   \
        if (start_kernel()) {                                   \
            if (call_with_constants)                            \
                call_with_constants(all_arrays());              \
            else                                                \
                kernel(__VA_ARGS__);                            \
            stop_kernel();                                      \
        }                                                       \
    } while (0)

static inline long extent_of(const void *array, int axis) {
    return array_at(array)->shape.extents[axis];
}

static inline real ratio(long numerator, long denominator) {
    return (real)numerator / (real)denominator;
}

static inline real sawtooth(long position, long period) {
    return ratio(position % period, period);
}

// A = L L', where L has a unit diagonal and 1 - j/n below it in column j. All rows of L start alike, so one
// running sum gives the very bits of PolyBench's cubic product in quadratic time.
static inline void fill_positive_definite(int n, real A[n][n]) {
    real squares = 0;
    for (int i = 0; i < n; i++) {
        const real below_diagonal = ratio(-i, n) + 1;
        for (int j = 0; j < i; j++)
            A[i][j] = A[i - 1][j];
        if (i > 0)
            A[i][i - 1] = A[i - 1][i];
        A[i][i] = squares + 1;
        for (int j = i + 1; j < n; j++)
            A[i][j] = squares + below_diagonal;
        squares += below_diagonal * below_diagonal;
    }
}

// The eigenvalues of a random matrix lie within about sqrt(n) of zero; this moves them well away from it.
static inline void strengthen_diagonal(int n, real A[n][n]) {
    for (int i = 0; i < n; i++)
        A[i][i] += (real)(2 + 3 * sqrt(n));
}

#endif
