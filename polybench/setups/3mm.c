#include "../driver/setup.h"

void benchmark(void) {
    const int ni = size_named("NI");
    const int nj = size_named("NJ");
    const int nk = size_named("NK");
    const int nl = size_named("NL");
    const int nm = size_named("NM");
    MATRIX(AB, ni, nj);
    MATRIX(A, ni, nk);
    MATRIX(B, nk, nj);
    MATRIX(CD, nj, nl);
    MATRIX(C, nj, nm);
    MATRIX(D, nm, nl);
    MATRIX(G, ni, nl);

    if (stock_inputs()) {
        FILL_MATRIX(A, ratio((i * j + 1) % ni, 5L * ni));
        FILL_MATRIX(B, ratio((i * (j + 1) + 2) % nj, 5L * nj));
        FILL_MATRIX(C, ratio(i * (j + 3) % nl, 5L * nl));
        FILL_MATRIX(D, ratio((i * (j + 2) + 2) % nk, 5L * nk));
    }
    TIMED(kernel_3mm, ni, nj, nk, nl, nm, AB, A, B, CD, C, D, G);
    dump_with_stride(G, ni);
}
