#include "offload.h"

void kernel_gemm(int ni, int nj, int nk, real alpha, real beta, real C[ni][nj], real A[ni][nk], real B[nk][nj]) {
    for (open_device(BLAS_ONLY); next_pass();) {
        const real *a = upload(*A, ni, nk);
        const real *b = upload(*B, nk, nj);
        real *c = upload(*C, ni, nj);
        start_kernels();
        // By columns, this is C' = alpha B' A' + beta C'.
        CALL(BLAS(gemm_v2), device.blas, AS_IS, AS_IS, nj, ni, nk, &alpha, b, nj, a, nk, &beta, c, nj);
        stop_kernels();
        download(*C, c, ni, nj);
    }
}
