// A convolution of sequences, with a stride and padding that are arguments.
#include "everyday.h"

KERNEL void convolve(int filters, int channels, int length, int outputs, int taps, int stride, int padding, const double *x,
                     const double *w, double *y) {
    for (int f = 0; f < filters; f++)
        for (int t = 0; t < outputs; t++)
            for (int c = 0; c < channels; c++)
                for (int k = 0; k < taps; k++) {
                    int from = t * stride + k - padding;
                    if (from >= 0 && from < length)
                        y[f * outputs + t] += w[(f * channels + c) * taps + k] * x[c * length + from];
                }
}

int main(void) {
    int filters = scaled(128), channels = scaled(96), length = scaled(4800), outputs = length / 2, taps = unknown(5);
    double *x = numbers(channels * length), *w = numbers(filters * channels * taps), *y = numbers(filters * outputs);
    TIMED(convolve(filters, channels, length, outputs, taps, unknown(2), unknown(2), x, w, y));
    print_sums(y, filters * outputs);
}
