// A wave equation, whose three time levels take turns.
#include "everyday.h"

KERNEL double *propagate(int steps, int n, double *before, double *now, double *next) {
    for (int step = 0; step < steps; step++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                int at = i * n + j;
                next[at] = 0.5 * (now[at - n] + now[at + n] + now[at - 1] + now[at + 1]) - before[at];
            }
        double *free_again = before;
        before = now, now = next, next = free_again;
    }
    return now;
}

int main(void) {
    int n = scaled(2400);
    double *a = numbers(n * n), *b = numbers(n * n), *c = numbers(n * n), *last;
    TIMED(last = propagate(unknown(40), n, a, b, c));
    print_sums(last, n * n);
}
