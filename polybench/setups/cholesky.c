#include "../driver/setup.h"

void benchmark(void) {
    const int n = size_named("N");
    MATRIX(A, n, n);

    if (stock_inputs()) {
        fill_positive_definite(n, A);
    } else {
        strengthen_diagonal(n, A);
    }
    TIMED(kernel_cholesky, n, A);
    dump_lower_triangle(A);
}
