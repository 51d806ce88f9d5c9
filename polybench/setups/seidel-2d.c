#include "../driver/setup.h"

void benchmark(void) {
    const int tsteps = size_named("TSTEPS");
    const int n = size_named("N");
    MATRIX(A, n, n);

    if (stock_inputs()) {
        FILL_MATRIX(A, ((real)i * (real)(j + 2) + 2) / (real)n);
    }
    TIMED(kernel_seidel_2d, tsteps, n, A);
    dump(A);
}
