// What a tool's own version of a kernel defines, if it has no `call_with_constants`. `[*]` fits both constant and
// variable extents.
#ifndef PROTOTYPES_H
#define PROTOTYPES_H

#include "../kernels/kernel.h"

void kernel_correlation(int m, int n, real count, real (*data)[*], real (*corr)[*], real *mean, real *stddev);
void kernel_covariance(int m, int n, real count, real (*data)[*], real (*cov)[*], real *mean);
void kernel_2mm(int ni, int nj, int nk, int nl, real alpha, real beta, real (*AB)[*], real (*A)[*], real (*B)[*],
                real (*C)[*], real (*D)[*]);
void kernel_3mm(int ni, int nj, int nk, int nl, int nm, real (*AB)[*], real (*A)[*], real (*B)[*], real (*CD)[*],
                real (*C)[*], real (*D)[*], real (*G)[*]);
void kernel_atax(int m, int n, real (*A)[*], real *x, real *y, real *Ax);
void kernel_bicg(int m, int n, real (*A)[*], real *s, real *q, real *p, real *r);
void kernel_doitgen(int nr, int nq, int np, real (*A)[*][*], real (*C4)[*], real *row);
void kernel_mvt(int n, real *x1, real *x2, real *v1, real *v2, real (*A)[*]);
void kernel_gemm(int ni, int nj, int nk, real alpha, real beta, real (*C)[*], real (*A)[*], real (*B)[*]);
void kernel_gemver(int n, real alpha, real beta, real (*A)[*], real *u1, real *v1, real *u2, real *v2, real *w, real *x,
                   real *y, real *z);
void kernel_gesummv(int n, real alpha, real beta, real (*A)[*], real (*B)[*], real *Ax, real *x, real *y);
void kernel_symm(int m, int n, real alpha, real beta, real (*C)[*], real (*A)[*], real (*B)[*]);
void kernel_syr2k(int n, int m, real alpha, real beta, real (*C)[*], real (*A)[*], real (*B)[*]);
void kernel_syrk(int n, int m, real alpha, real beta, real (*C)[*], real (*A)[*]);
void kernel_trmm(int m, int n, real alpha, real (*A)[*], real (*B)[*]);
void kernel_cholesky(int n, real (*A)[*]);
void kernel_durbin(int n, real *r, real *y);
void kernel_gramschmidt(int m, int n, real (*A)[*], real (*R)[*], real (*Q)[*]);
void kernel_lu(int n, real (*A)[*]);
void kernel_ludcmp(int n, real (*A)[*], real *b, real *x, real *y);
void kernel_trisolv(int n, real (*L)[*], real *x, real *b);
void kernel_deriche(int w, int h, real alpha, real (*imgIn)[*], real (*imgOut)[*], real (*causal)[*],
                    real (*anticausal)[*]);
void kernel_floyd_warshall(int n, real (*path)[*]);
void kernel_nussinov(int n, char *seq, real (*table)[*]);
void kernel_adi(int tsteps, int n, real (*u)[*], real (*v)[*], real (*p)[*], real (*q)[*]);
void kernel_fdtd_2d(int tmax, int nx, int ny, real (*ex)[*], real (*ey)[*], real (*hz)[*], real *source);
void kernel_heat_3d(int tsteps, int n, real (*A)[*][*], real (*B)[*][*]);
void kernel_jacobi_1d(int tsteps, int n, real *A, real *B);
void kernel_jacobi_2d(int tsteps, int n, real (*A)[*], real (*B)[*]);
void kernel_seidel_2d(int tsteps, int n, real (*A)[*]);

#endif
