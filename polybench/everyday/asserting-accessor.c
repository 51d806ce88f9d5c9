// Distances between the rows of two matrices, whose accessor asserts.
#include "everyday.h"
#include <assert.h>

typedef struct {
    int rows, columns;
    double *elements;
} Matrix;

static double *at(const Matrix *m, int row, int column) {
    assert(row < m->rows && column < m->columns);
    return &m->elements[row * m->columns + column];
}

KERNEL void distances(const Matrix *p, const Matrix *q, Matrix *d) {
    for (int i = 0; i < p->rows; i++)
        for (int j = 0; j < q->rows; j++) {
            double sum = 0;
            for (int k = 0; k < p->columns; k++)
                sum += fabs(*at(p, i, k) - *at(q, j, k));
            *at(d, i, j) = sum;
        }
}

int main(void) {
    int n = scaled(1000), features = scaled(200);
    Matrix p = {n, features, numbers(n * features)}, q = {n, features, numbers(n * features)}, d = {n, n, numbers(n * n)};
    TIMED(distances(&p, &q, &d));
    print_sums(d.elements, n * n);
}
