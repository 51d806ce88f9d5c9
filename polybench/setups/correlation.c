#include "../driver/setup.h"

void benchmark(void) {
    const int m = size_named("M");
    const int n = size_named("N");
    MATRIX(data, n, m);
    MATRIX(corr, m, m);
    VECTOR(mean, m);
    VECTOR(stddev, m);

    if (stock_inputs()) {
        FILL_MATRIX(data, ratio(i * j, m) + (real)i);
    } else {
        // One variable hardly varies, so that both sides of the test on its deviation run.
        FILL_MATRIX(data, j == 1 ? data[i][j] / 64 : data[i][j]);
    }
    TIMED(kernel_correlation, m, n, (real)n, data, corr, mean, stddev);
    dump(corr);
}
