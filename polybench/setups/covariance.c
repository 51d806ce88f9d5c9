#include "../driver/setup.h"

void benchmark(void) {
    const int m = size_named("M");
    const int n = size_named("N");
    MATRIX(data, n, m);
    MATRIX(cov, m, m);
    VECTOR(mean, m);

    if (stock_inputs()) {
        FILL_MATRIX(data, (real)i * (real)j / (real)m);
    }
    TIMED(kernel_covariance, m, n, (real)n, data, cov, mean);
    dump(cov);
}
