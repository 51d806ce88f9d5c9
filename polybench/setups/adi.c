#include "../driver/setup.h"

void benchmark(void) {
    const int tsteps = size_named("TSTEPS");
    const int n = size_named("N");
    MATRIX(u, n, n);
    MATRIX(v, n, n);
    MATRIX(p, n, n);
    MATRIX(q, n, n);

    if (stock_inputs()) {
        FILL_MATRIX(u, ratio(i + n - j, n));
    }
    TIMED(kernel_adi, tsteps, n, u, v, p, q);
    dump(u);
}
