#include "blas.h"

void kernel_doitgen(int nr, int nq, int np, real A[nr][nq][np], real C4[np][np], real row[np]) {
    real *plane = malloc(sizeof A[0]);
    if (!plane)
        abort();
    for (int r = 0; r < nr; r++) {
        multiply(nq, np, np, 1, *A[r], *C4, 0, plane);
        BLAS(copy)(nq * np, plane, 1, *A[r], 1);
    }
    BLAS(copy)(np, A[nr - 1][nq - 1], 1, row, 1);
    free(plane);
}
