#include "offload.h"

void kernel_syrk(int n, int m, real alpha, real beta, real C[n][n], real A[n][m]) {
    for (open_device(BLAS_ONLY); next_pass();) {
        const real *a = upload(*A, n, m);
        real *c = upload(*C, n, n);
        start_kernels();
        // By columns, the upper triangle is our lower one.
        CALL(BLAS(syrk_v2), device.blas, UPPER, TRANSPOSED, n, m, &alpha, a, m, &beta, c, n);
        stop_kernels();
        download(*C, c, n, n);
    }
}
