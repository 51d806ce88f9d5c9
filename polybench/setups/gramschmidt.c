#include "../driver/setup.h"

void benchmark(void) {
    const int m = size_named("M");
    const int n = size_named("N");
    MATRIX(A, m, n);
    MATRIX(R, n, n);
    MATRIX(Q, m, n);

    if (stock_inputs()) {
        FILL_MATRIX(A, sawtooth(i * j, m) * 100 + 10);
        FILL_MATRIX(R, 0);
        FILL_MATRIX(Q, 0);
    }
    TIMED(kernel_gramschmidt, m, n, A, R, Q);
    dump(R);
    dump(Q);
}
