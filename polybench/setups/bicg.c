#include "../driver/setup.h"

void benchmark(void) {
    const int m = size_named("M");
    const int n = size_named("N");
    MATRIX(A, n, m);
    VECTOR(s, m);
    VECTOR(q, n);
    VECTOR(p, m);
    VECTOR(r, n);

    if (stock_inputs()) {
        FILL_VECTOR(p, ratio(i, m));
        FILL_VECTOR(r, ratio(i, n));
        FILL_MATRIX(A, sawtooth(i * (j + 1), n));
    }
    TIMED(kernel_bicg, m, n, A, s, q, p, r);
    dump(s);
    dump(q);
}
