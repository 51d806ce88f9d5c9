// Covariances of signals, by the standard library.
#include "everyday.h"
#include <numeric>

KERNEL void covariances(int signals, int length, const double *x, double *c) {
    for (int i = 0; i < signals; i++)
        for (int j = 0; j <= i; j++)
            c[i * signals + j] = std::inner_product(x + i * length, x + (i + 1) * length, x + j * length, 0.0) / length;
}

int main() {
    int signals = scaled(900), length = scaled(700);
    double *x = numbers(signals * length), *c = numbers(signals * signals);
    TIMED(covariances(signals, length, x, c));
    print_sums(c, signals * signals);
}
