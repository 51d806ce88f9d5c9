// What the kernels share. They follow the algorithms of PolyBench/C 4.2.1, by Louis-Noël Pouchet and Tomofumi Yuki.
// They also keep its form, down to `x = x - y` against `x -= y`, since that can change what a compiler makes of them.
//
// -DDATA_TYPE_IS_DOUBLE, _FLOAT or _INT   the element type
// -DNI=.. -DNJ=..                         the sizes: all of a kernel's, or none for LARGE
// -DPOLYBENCH_USE_C99_PROTO               take the extents in the array types from the kernel's arguments
#ifndef KERNEL_H
#define KERNEL_H

#include <math.h>

// `#pragma scop` is for source-to-source tools.
#pragma GCC diagnostic ignored "-Wunknown-pragmas"

#if defined(DATA_TYPE_IS_DOUBLE)
typedef double real;
#elif defined(DATA_TYPE_IS_FLOAT) || defined(FLOAT_BY_DEFAULT)
#define REAL_IS_FLOAT
typedef float real;
#elif defined(DATA_TYPE_IS_INT) || defined(INT_BY_DEFAULT)
typedef int real;
#else
typedef double real;
#endif

#ifdef REAL_IS_FLOAT
#define SQRT sqrtf
#define EXP expf
#define POW powf
#else
#define SQRT sqrt
#define EXP exp
#define POW pow
#endif

// Pluto's parser takes a call, but no cast to a typedef.
#define AS_REAL(value) ((real)(value))

#ifdef POLYBENCH_USE_C99_PROTO
#define DIM(constant, argument) argument
#else
#define DIM(constant, argument) constant
#endif

// A kernel is static, and its one caller passes constants for the sizes and scalars, as PolyBench's `main` does.
// What a compiler makes of the loops depends on that. The arrays come in the order in which the setup made them.
void call_with_constants(void *const array[]);

#endif
