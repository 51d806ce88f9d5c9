// For each query, the entry of a code book that it is most like, and a tally of the matches.
#include "everyday.h"

KERNEL void match(int queries, int entries, int length, const double *query, const double *book, double *tally) {
    for (int q = 0; q < queries; q++) {
        int best = 0;
        double most = -1;
        for (int e = 0; e < entries; e++) {
            double score = 0;
            for (int at = 0; at < length; at++)
                score += query[q * length + at] * book[e * length + at];
            if (score > most)
                most = score, best = e;
        }
        tally[best] += most;
    }
}

int main(void) {
    int queries = scaled(40000), entries = unknown(200), length = unknown(48);
    double *query = numbers((size_t)queries * length), *book = numbers((size_t)entries * length);
    double *tally = numbers(entries);
    TIMED(match(queries, entries, length, query, book, tally));
    print_sums(tally, entries);
}
