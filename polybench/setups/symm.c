#include "../driver/setup.h"

void benchmark(void) {
    const int m = size_named("M");
    const int n = size_named("N");
    MATRIX(C, m, n);
    MATRIX(A, m, m);
    MATRIX(B, m, n);

    if (stock_inputs()) {
        FILL_MATRIX(C, ratio((i + j) % 100, m));
        FILL_MATRIX(B, ratio((n + i - j) % 100, m));
        FILL_MATRIX(A, j <= i ? ratio((i + j) % 100, m) : -999);
    }
    TIMED(kernel_symm, m, n, (real)1.5, (real)1.2, C, A, B);
    dump_with_stride(C, m);
}
