#include "../driver/setup.h"

void benchmark(void) {
    const int tsteps = size_named("TSTEPS");
    const int n = size_named("N");
    CUBE(A, n, n, n);
    CUBE(B, n, n, n);

    if (stock_inputs()) {
        FILL_CUBE(A, ratio(10 * (i + j + n - k), n));
        FILL_CUBE(B, A[i][j][k]);
    }
    TIMED(kernel_heat_3d, tsteps, n, A, B);
    dump(A);
}
