// The kernel's arrays: allocation, random contents, digest, and their raw bytes in a file.
#include "driver.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

// Arrays start on a page, as PolyBench's do, between two margins that no kernel may write to.
enum { MOST_ARRAYS = 16, MARGIN = 4096, MARGIN_BYTE = 0x41 };

static const struct {
    const char *name;
    size_t size;
} ELEMENTS[] = {
    [ELEMENT_DOUBLE] = {"double", sizeof(double)},
    [ELEMENT_FLOAT] = {"float", sizeof(float)},
    [ELEMENT_INT] = {"int", sizeof(int)},
    [ELEMENT_CHAR] = {"char", sizeof(char)},
};

static Array arrays[MOST_ARRAYS];
static void *addresses[MOST_ARRAYS];
static int array_count;

static size_t bytes_of(const Array *array) {
    return (size_t)array->count * ELEMENTS[array->element].size;
}

// The finaliser of SplitMix64, by Steele, Lea and Flood.
static uint64_t mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

static const uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;

static uint64_t random_bits(void) {
    static uint64_t state;
    state += GOLDEN_RATIO;
    return mix(state);
}

int random_below(int limit) {
    return (int)(random_bits() % (uint64_t)limit);
}

static void randomise(const Array *array) {
    for (long at = 0; at < array->count; at++) {
        const double value = (double)(int64_t)random_bits() * 0x1p-63;
        if (array->element == ELEMENT_DOUBLE)
            ((double *)array->data)[at] = value;
        else if (array->element == ELEMENT_FLOAT)
            ((float *)array->data)[at] = (float)value;
    }
}

void *new_array(const char *name, Element element, Shape shape) {
    if (array_count == MOST_ARRAYS)
        fail("too many arrays at", name);
    Array *array = &arrays[array_count++];
    *array = (Array){.name = name, .element = element, .shape = shape, .count = 1};
    for (int axis = 0; axis < shape.rank; axis++)
        array->count *= shape.extents[axis];

    const size_t bytes = bytes_of(array);
    // As in PolyBench, the kernel pays for the page faults of an array that the setup does not fill.
    void *block = mmap(NULL, MARGIN + bytes + MARGIN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        fail("no memory for the array", name);
    array->data = (char *)block + MARGIN;
    memset(block, MARGIN_BYTE, MARGIN);
    memset((char *)array->data + bytes, MARGIN_BYTE, MARGIN);
    if (!stock_inputs())
        randomise(array);
    addresses[array - arrays] = array->data;
    return array->data;
}

void *const *all_arrays(void) {
    return addresses;
}

const Array *array_at(const void *data) {
    for (const Array *array = arrays; array < arrays + array_count; array++)
        if (array->data == data)
            return array;
    fail("not an array", "of the driver's");
}

// All NaNs count as one value.
static uint64_t bits_of_element(const Array *array, long at) {
    union {
        double value;
        uint64_t bits;
    } wide;
    switch (array->element) {
    case ELEMENT_DOUBLE:
        wide.value = ((const double *)array->data)[at];
        break;
    case ELEMENT_FLOAT:
        wide.value = ((const float *)array->data)[at];
        break;
    case ELEMENT_INT:
        return (uint64_t)((const int *)array->data)[at];
    default:
        return ((const unsigned char *)array->data)[at];
    }
    return isnan(wide.value) ? UINT64_MAX : wide.bits;
}

uint64_t digest_of_arrays(void) {
    uint64_t digest = 0;
    uint64_t position = 0;
    for (const Array *array = arrays; array < arrays + array_count; array++)
        for (long at = 0; at < array->count; at++) {
            position += GOLDEN_RATIO;
            digest += mix(bits_of_element(array, at) ^ position);
        }
    return digest;
}

const char *overrun_array(void) {
    for (const Array *array = arrays; array < arrays + array_count; array++) {
        const char *before = (const char *)array->data - MARGIN;
        const char *after = (const char *)array->data + bytes_of(array);
        for (int at = 0; at < MARGIN; at++)
            if (before[at] != MARGIN_BYTE || after[at] != MARGIN_BYTE)
                return array->name;
    }
    return "";
}

void describe_arrays(void) {
    printf("\"arrays\": [");
    for (const Array *array = arrays; array < arrays + array_count; array++) {
        printf("%s{\"name\": \"%s\", \"element\": \"%s\", \"shape\": [", array == arrays ? "" : ", ", array->name,
               ELEMENTS[array->element].name);
        for (int axis = 0; axis < array->shape.rank; axis++)
            printf("%s%ld", axis == 0 ? "" : ", ", array->shape.extents[axis]);
        printf("]}");
    }
    printf("]");
}

void save_arrays(const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file)
        fail("cannot create", path);
    for (const Array *array = arrays; array < arrays + array_count; array++)
        if (fwrite(array->data, bytes_of(array), 1, file) != 1)
            fail("cannot write", path);
    if (fclose(file) != 0)
        fail("cannot write", path);
}

void load_arrays(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file)
        fail("cannot open", path);
    for (const Array *array = arrays; array < arrays + array_count; array++)
        if (fread(array->data, bytes_of(array), 1, file) != 1)
            fail("cannot read", path);
    (void)fclose(file);
}
