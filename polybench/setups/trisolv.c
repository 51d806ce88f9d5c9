#include "../driver/setup.h"

void benchmark(void) {
    const int n = size_named("N");
    MATRIX(L, n, n);
    VECTOR(x, n);
    VECTOR(b, n);

    if (stock_inputs()) {
        FILL_VECTOR(x, -999);
        FILL_VECTOR(b, i);
        FILL_MATRIX(L, j <= i ? ratio(2 * (i + n - j + 1), n) : 0);
    } else {
        strengthen_diagonal(n, L);
    }
    TIMED(kernel_trisolv, n, L, x, b);
    dump_with_late_breaks(x);
}
