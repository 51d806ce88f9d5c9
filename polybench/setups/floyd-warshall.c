#include "../driver/setup.h"

void benchmark(void) {
    const int n = size_named("N");
    MATRIX(path, n, n);

    if (stock_inputs()) {
        FILL_MATRIX(path, (i + j) % 7 && (i + j) % 11 && (i + j) % 13 ? i * j % 7 + 1 : 999);
    } else {
        FILL_MATRIX(path, 1 + random_below(1000000));
    }
    TIMED(kernel_floyd_warshall, n, path);
    dump(path);
}
