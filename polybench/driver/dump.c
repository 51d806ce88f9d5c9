// Prints arrays on stdout, byte for byte as PolyBench/C 4.2.1 prints them on stderr.
#include "driver.h"

#include <stdio.h>

enum { VALUES_PER_LINE = 20 };

typedef enum { WHOLE, STRIDED, LATE_BREAKS, LOWER_TRIANGLE, UPPER_TRIANGLE } Layout;

static bool dumping;
static bool closed;

void open_dump(void) {
    dumping = true;
    puts("==BEGIN DUMP_ARRAYS==");
}

void close_dump(void) {
    if (dumping && !closed)
        puts("==END   DUMP_ARRAYS==");
    closed = true;
}

static void print_element(const Array *array, long at) {
    if (array->element == ELEMENT_INT)
        printf("%d ", ((const int *)array->data)[at]);
    else if (array->element == ELEMENT_FLOAT)
        printf("%.2f ", ((const float *)array->data)[at]);
    else
        printf("%.2f ", ((const double *)array->data)[at]);
}

static void print_array(const void *data, Layout layout, long stride) {
    if (!dumping)
        return;
    const Array *array = array_at(data);
    const long columns = array->shape.extents[array->shape.rank - 1];
    if (layout != STRIDED)
        stride = columns;
    long printed = 0;
    printf("begin dump: %s", array->name);
    for (long row = 0; row < array->count / columns; row++) {
        const long first = layout == UPPER_TRIANGLE ? row : 0;
        const long end = layout == LOWER_TRIANGLE ? row + 1 : columns;
        for (long column = first; column < end; column++, printed++) {
            const long position = layout == UPPER_TRIANGLE ? printed : (row * stride) + column;
            const bool breaks = position % VALUES_PER_LINE == 0;
            if (breaks && layout != LATE_BREAKS)
                putchar('\n');
            print_element(array, (row * columns) + column);
            if (breaks && layout == LATE_BREAKS)
                putchar('\n');
        }
    }
    printf("\nend   dump: %s\n", array->name);
}

void dump(const void *data) {
    print_array(data, WHOLE, 0);
}

void dump_with_stride(const void *data, long stride) {
    print_array(data, STRIDED, stride);
}

void dump_with_late_breaks(const void *data) {
    print_array(data, LATE_BREAKS, 0);
}

void dump_lower_triangle(const void *data) {
    print_array(data, LOWER_TRIANGLE, 0);
}

void dump_upper_triangle(const void *data) {
    print_array(data, UPPER_TRIANGLE, 0);
}
