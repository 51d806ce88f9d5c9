#include "../driver/setup.h"

void benchmark(void) {
    const int ni = size_named("NI");
    const int nj = size_named("NJ");
    const int nk = size_named("NK");
    MATRIX(C, ni, nj);
    MATRIX(A, ni, nk);
    MATRIX(B, nk, nj);

    if (stock_inputs()) {
        FILL_MATRIX(C, sawtooth(i * j + 1, ni));
        FILL_MATRIX(A, sawtooth(i * (j + 1), nk));
        FILL_MATRIX(B, sawtooth(i * (j + 2), nj));
    }
    TIMED(kernel_gemm, ni, nj, nk, (real)1.5, (real)1.2, C, A, B);
    dump_with_stride(C, ni);
}
