#include "../driver/setup.h"

void benchmark(void) {
    const int n = size_named("N");
    MATRIX(A, n, n);
    VECTOR(u1, n);
    VECTOR(v1, n);
    VECTOR(u2, n);
    VECTOR(v2, n);
    VECTOR(w, n);
    VECTOR(x, n);
    VECTOR(y, n);
    VECTOR(z, n);

    if (stock_inputs()) {
        FILL_VECTOR(u1, i);
        FILL_VECTOR(u2, ratio(i + 1, n) / 2.0);
        FILL_VECTOR(v1, ratio(i + 1, n) / 4.0);
        FILL_VECTOR(v2, ratio(i + 1, n) / 6.0);
        FILL_VECTOR(w, 0);
        FILL_VECTOR(x, 0);
        FILL_VECTOR(y, ratio(i + 1, n) / 8.0);
        FILL_VECTOR(z, ratio(i + 1, n) / 9.0);
        FILL_MATRIX(A, sawtooth(i * j, n));
    }
    TIMED(kernel_gemver, n, (real)1.5, (real)1.2, A, u1, v1, u2, v2, w, x, y, z);
    dump(w);
}
