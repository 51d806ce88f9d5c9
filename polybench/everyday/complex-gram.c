// The products of complex vectors with each other's conjugates.
#include "everyday.h"
#include <complex.h>

KERNEL void gram(int vectors, int length, const double complex *z, double complex *g) {
    for (int i = 0; i < vectors; i++)
        for (int j = 0; j < vectors; j++)
            for (int k = 0; k < length; k++)
                g[i * vectors + j] += z[i * length + k] * conj(z[j * length + k]);
}

int main(void) {
    int vectors = scaled(500), length = scaled(400);
    double *z = numbers(2 * vectors * length), *g = numbers(2 * vectors * vectors);
    TIMED(gram(vectors, length, (double complex *)z, (double complex *)g));
    print_sums(g, 2 * vectors * vectors);
}
