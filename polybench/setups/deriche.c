#include "../driver/setup.h"

void benchmark(void) {
    const int w = size_named("W");
    const int h = size_named("H");
    MATRIX(imgIn, w, h);
    MATRIX(imgOut, w, h);
    MATRIX(causal, w, h);
    MATRIX(anticausal, w, h);

    if (stock_inputs()) {
        FILL_MATRIX(imgIn, ratio((313 * i + 991 * j) % 65536, 65535));
    }
    TIMED(kernel_deriche, w, h, (real)0.25, imgIn, imgOut, causal, anticausal);
    dump(imgOut);
}
