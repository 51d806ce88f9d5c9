#include "../driver/setup.h"

void benchmark(void) {
    const int n = size_named("N");
    char *seq = new_array("seq", ELEMENT_CHAR, (Shape){1, {n}});
    MATRIX(table, n, n);

    if (stock_inputs()) {
        for (int i = 0; i < n; i++)
            seq[i] = (char)((i + 1) % 4);
        FILL_MATRIX(table, 0);
    } else {
        for (int i = 0; i < n; i++)
            seq[i] = (char)random_below(4);
        // Few scores to start with: many would outweigh the pairs.
        FILL_MATRIX(table, random_below(8) == 0);
    }
    TIMED(kernel_nussinov, n, seq, table);
    dump_upper_triangle(table);
}
