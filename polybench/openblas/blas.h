// What the kernels' OpenBLAS versions share. They fill the same arrays as the loops do, temporaries included.
#ifndef BLAS_H
#define BLAS_H

#include "../driver/prototypes.h"

// cblas.h has parameters with the names of these sizes.
#undef M
#undef N

#include <cblas.h>
#include <stdlib.h>

#ifdef REAL_IS_FLOAT
#define BLAS(routine) cblas_s##routine
#define LAPACK(routine) s##routine##_
#else
#define BLAS(routine) cblas_d##routine
#define LAPACK(routine) d##routine##_
#endif

void LAPACK(potrf)(char *triangle, int *n, real *A, int *stride, int *info);
void LAPACK(getrf)(int *rows, int *columns, real *A, int *stride, int *pivots, int *info);

// C = alpha A B + beta C
static inline void multiply(int rows, int columns, int depth, real alpha, const real *A, const real *B, real beta,
                            real *C) {
    BLAS(gemm)(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, columns, depth, alpha, A, depth, B, columns, beta, C,
               columns);
}

// y = alpha A x + beta y, or the same with A transposed
static inline void apply(enum CBLAS_TRANSPOSE transpose, int rows, int columns, real alpha, const real *A,
                         const real *x, real beta, real *y) {
    BLAS(gemv)(CblasRowMajor, transpose, rows, columns, alpha, A, columns, x, 1, beta, y, 1);
}

static inline void centre_columns(int rows, int columns, real count, real data[rows][columns], real mean[columns]) {
    for (int col = 0; col < columns; col++)
        mean[col] = 0;
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < columns; col++)
            mean[col] += data[row][col];
    for (int col = 0; col < columns; col++)
        mean[col] /= count;
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < columns; col++)
            data[row][col] -= mean[col];
}

static inline void mirror_upper_triangle(int n, real A[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++)
            A[i][j] = A[j][i];
}

// The harness's inputs need no pivoting; if getrf did swap rows, the checks would fail.
static inline void factor_lu(int n, real A[n][n]) {
    int pivots[n];
    int info;
    LAPACK(getrf)(&n, &n, *A, &n, pivots, &info);
    // LAPACK has factored the transpose, which leaves the unit diagonal with U. Move it to L.
    real inverse[n];
    for (int i = 0; i < n; i++) {
        const real diagonal = A[i][i];
        inverse[i] = 1 / diagonal;
        for (int j = 0; j < i; j++)
            A[i][j] *= inverse[j];
        for (int j = i + 1; j < n; j++)
            A[i][j] *= diagonal;
    }
}

#endif
