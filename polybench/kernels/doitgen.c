// Multiplies each innermost row of A by C4, in place.
#include "kernel.h"

#ifndef NQ
enum { NQ = 140, NR = 150, NP = 160 };
#endif

// PolyBench leaves this one external, so a compiler inlines it only while it is small.
void kernel_doitgen(int nr, int nq, int np, real A[DIM(NR, nr)][DIM(NQ, nq)][DIM(NP, np)],
                    real C4[DIM(NP, np)][DIM(NP, np)], real row[DIM(NP, np)]) {
#pragma scop
    for (int r = 0; r < nr; r++)
        for (int q = 0; q < nq; q++) {
            for (int p = 0; p < np; p++) {
                row[p] = 0;
                for (int s = 0; s < np; s++)
                    row[p] += A[r][q][s] * C4[s][p];
            }
            for (int p = 0; p < np; p++)
                A[r][q][p] = row[p];
        }
#pragma endscop
}

void call_with_constants(void *const array[]) {
    kernel_doitgen(NR, NQ, NP, array[0], array[1], array[2]);
}
