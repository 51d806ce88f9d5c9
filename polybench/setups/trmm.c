#include "../driver/setup.h"

void benchmark(void) {
    const int m = size_named("M");
    const int n = size_named("N");
    MATRIX(A, m, m);
    MATRIX(B, m, n);

    if (stock_inputs()) {
        FILL_MATRIX(A, j < i ? sawtooth(i + j, m) : (real)(i == j));
        FILL_MATRIX(B, sawtooth(n + i - j, n));
    }
    TIMED(kernel_trmm, m, n, (real)1.5, A, B);
    dump_with_stride(B, m);
}
