#include "../driver/setup.h"

void benchmark(void) {
    const int m = size_named("M");
    const int n = size_named("N");
    MATRIX(A, m, n);
    VECTOR(x, n);
    VECTOR(y, n);
    VECTOR(Ax, m);

    if (stock_inputs()) {
        FILL_VECTOR(x, 1 + ratio(i, n));
        FILL_MATRIX(A, ratio((i + j) % n, 5L * m));
    }
    TIMED(kernel_atax, m, n, A, x, y, Ax);
    dump(y);
}
