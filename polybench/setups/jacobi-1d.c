#include "../driver/setup.h"

void benchmark(void) {
    const int tsteps = size_named("TSTEPS");
    const int n = size_named("N");
    VECTOR(A, n);
    VECTOR(B, n);

    if (stock_inputs()) {
        FILL_VECTOR(A, ratio(i + 2, n));
        FILL_VECTOR(B, ratio(i + 3, n));
    }
    TIMED(kernel_jacobi_1d, tsteps, n, A, B);
    dump(A);
}
