#include "../driver/setup.h"

void benchmark(void) {
    const int nr = size_named("NR");
    const int nq = size_named("NQ");
    const int np = size_named("NP");
    CUBE(A, nr, nq, np);
    MATRIX(C4, np, np);
    VECTOR(row, np);

    if (stock_inputs()) {
        FILL_CUBE(A, sawtooth(i * j + k, np));
        FILL_MATRIX(C4, sawtooth(i * j, np));
    }
    TIMED(kernel_doitgen, nr, nq, np, A, C4, row);
    dump(A);
}
