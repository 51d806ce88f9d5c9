#include "../driver/setup.h"

void benchmark(void) {
    const int tsteps = size_named("TSTEPS");
    const int n = size_named("N");
    MATRIX(A, n, n);
    MATRIX(B, n, n);

    if (stock_inputs()) {
        FILL_MATRIX(A, ((real)i * (real)(j + 2) + 2) / (real)n);
        FILL_MATRIX(B, ((real)i * (real)(j + 3) + 3) / (real)n);
    }
    TIMED(kernel_jacobi_2d, tsteps, n, A, B);
    dump(A);
}
