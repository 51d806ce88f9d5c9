// Each vertex of a graph in compressed rows sums its neighbours' features.
#include "everyday.h"

KERNEL void gather(int n, int width, const int *starts, const int *neighbours, const double *features, double *sums) {
    for (int vertex = 0; vertex < n; vertex++)
        for (int f = 0; f < width; f++) {
            double sum = 0;
            for (int edge = starts[vertex]; edge < starts[vertex + 1]; edge++)
                sum += features[neighbours[edge] * width + f];
            sums[vertex * width + f] = sum;
        }
}

int main(void) {
    enum { MOST_EDGES = 80 };
    int n = scaled(20000), width = unknown(96);
    int *starts = (int *)allocated(n + 1, sizeof(int));
    int *neighbours = (int *)allocated((size_t)n * MOST_EDGES, sizeof(int));
    for (int vertex = 0; vertex < n; vertex++)
        starts[vertex + 1] = starts[vertex] + (int)(noise() * MOST_EDGES);
    for (int edge = 0; edge < starts[n]; edge++)
        neighbours[edge] = (int)(noise() * n);
    double *features = numbers((size_t)n * width), *sums = numbers((size_t)n * width);
    TIMED(gather(n, width, starts, neighbours, features, sums));
    print_sums(sums, (size_t)n * width);
}
