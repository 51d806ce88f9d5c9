#include "../driver/setup.h"

void benchmark(void) {
    const int n = size_named("N");
    MATRIX(A, n, n);
    VECTOR(b, n);
    VECTOR(x, n);
    VECTOR(y, n);

    if (stock_inputs()) {
        FILL_VECTOR(b, ratio(i + 1, n) / 2.0 + 4);
        FILL_VECTOR(x, 0);
        FILL_VECTOR(y, 0);
        fill_positive_definite(n, A);
    } else {
        strengthen_diagonal(n, A);
    }
    TIMED(kernel_ludcmp, n, A, b, x, y);
    dump(x);
}
