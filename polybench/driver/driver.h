// The driver's services to a kernel's setup, and to its own parts.
#ifndef DRIVER_H
#define DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { ELEMENT_DOUBLE, ELEMENT_FLOAT, ELEMENT_INT, ELEMENT_CHAR } Element;

typedef struct {
    int rank;
    long extents[3];
} Shape;

typedef struct {
    const char *name;
    Element element;
    Shape shape;
    long count;
    void *data;
} Array;

// setups/KERNEL.c: makes the arrays, calls the kernel and dumps its results.
void benchmark(void);

// main.c
_Noreturn void fail(const char *what, const char *subject);
int size_named(const char *name);
bool stock_inputs(void);
// False when the kernel is not to run, because its results were loaded from a file.
bool start_kernel(void);
void stop_kernel(void);

// arrays.c. A new array is untouched zeros for the stock inputs, and otherwise random numbers between -1 and 1.
void *new_array(const char *name, Element element, Shape shape);
void *const *all_arrays(void);
const Array *array_at(const void *data);
int random_below(int limit);
uint64_t digest_of_arrays(void);
// The name of an array next to which the kernel wrote, or "".
const char *overrun_array(void);
void describe_arrays(void);
void save_arrays(const char *path);
void load_arrays(const char *path);

// dump.c. The variants differ in which elements they print and in where PolyBench breaks their lines.
void open_dump(void);
void close_dump(void);
void dump(const void *data);
void dump_with_stride(const void *data, long stride);
void dump_with_late_breaks(const void *data);
void dump_lower_triangle(const void *data);
void dump_upper_triangle(const void *data);

// memory.c
long peak_resident_bytes(void);

#endif
