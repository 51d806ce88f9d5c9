#include "../driver/setup.h"

void benchmark(void) {
    const int n = size_named("N");
    VECTOR(x1, n);
    VECTOR(x2, n);
    VECTOR(v1, n);
    VECTOR(v2, n);
    MATRIX(A, n, n);

    if (stock_inputs()) {
        FILL_VECTOR(x1, sawtooth(i, n));
        FILL_VECTOR(x2, sawtooth(i + 1, n));
        FILL_VECTOR(v1, sawtooth(i + 3, n));
        FILL_VECTOR(v2, sawtooth(i + 4, n));
        FILL_MATRIX(A, sawtooth(i * j, n));
    }
    TIMED(kernel_mvt, n, x1, x2, v1, v2, A);
    dump(x1);
    dump(x2);
}
