#include "../driver/setup.h"

void benchmark(void) {
    const int n = size_named("N");
    MATRIX(A, n, n);
    MATRIX(B, n, n);
    VECTOR(Ax, n);
    VECTOR(x, n);
    VECTOR(y, n);

    if (stock_inputs()) {
        FILL_VECTOR(x, ratio(i, n));
        FILL_MATRIX(A, sawtooth(i * j + 1, n));
        FILL_MATRIX(B, sawtooth(i * j + 2, n));
    }
    TIMED(kernel_gesummv, n, (real)1.5, (real)1.2, A, B, Ax, x, y);
    dump(y);
}
