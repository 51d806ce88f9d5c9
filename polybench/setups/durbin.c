#include "../driver/setup.h"

void benchmark(void) {
    const int n = size_named("N");
    VECTOR(r, n);
    VECTOR(y, n);

    if (stock_inputs()) {
        FILL_VECTOR(r, n + 1 - i);
    } else {
        // Small enough for the Toeplitz matrix to be well conditioned.
        FILL_VECTOR(r, r[i] / (8 * sqrt(n)));
    }
    TIMED(kernel_durbin, n, r, y);
    dump(y);
}
