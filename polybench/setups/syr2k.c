#include "../driver/setup.h"

void benchmark(void) {
    const int n = size_named("N");
    const int m = size_named("M");
    MATRIX(C, n, n);
    MATRIX(A, n, m);
    MATRIX(B, n, m);

    if (stock_inputs()) {
        FILL_MATRIX(A, sawtooth(i * j + 1, n));
        FILL_MATRIX(B, sawtooth(i * j + 2, m));
        FILL_MATRIX(C, ratio((i * j + 3) % n, m));
    }
    TIMED(kernel_syr2k, n, m, (real)1.5, (real)1.2, C, A, B);
    dump(C);
}
