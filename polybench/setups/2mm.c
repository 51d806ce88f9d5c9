#include "../driver/setup.h"

void benchmark(void) {
    const int ni = size_named("NI");
    const int nj = size_named("NJ");
    const int nk = size_named("NK");
    const int nl = size_named("NL");
    MATRIX(AB, ni, nj);
    MATRIX(A, ni, nk);
    MATRIX(B, nk, nj);
    MATRIX(C, nj, nl);
    MATRIX(D, ni, nl);

    if (stock_inputs()) {
        FILL_MATRIX(A, sawtooth(i * j + 1, ni));
        FILL_MATRIX(B, sawtooth(i * (j + 1), nj));
        FILL_MATRIX(C, sawtooth(i * (j + 3) + 1, nl));
        FILL_MATRIX(D, sawtooth(i * (j + 2), nk));
    }
    TIMED(kernel_2mm, ni, nj, nk, nl, (real)1.5, (real)1.2, AB, A, B, C, D);
    dump_with_stride(D, ni);
}
