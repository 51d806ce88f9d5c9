#include "offload.h"

void kernel_cholesky(int n, real A[n][n]) {
    for (open_device(WITH_SOLVER); next_pass();) {
        // Transposed like lu's, so that the call is the usual one, for the lower triangle.
        real *by_row = upload(*A, n, n);
        real *by_column = allocate(bytes_of(n, n));
        transpose(n, by_column, by_row);
        int work_count = 0;
        CALL(SOLVER(potrf_bufferSize), device.solver, LOWER, n, by_column, n, &work_count);
        real *work = allocate(bytes_of(1, work_count));
        int *info = allocate(sizeof *info);
        start_kernels();
        CALL(SOLVER(potrf), device.solver, LOWER, n, by_column, n, work, work_count, info);
        stop_kernels();
        require_factored(info);
        transpose(n, by_row, by_column);
        download(*A, by_row, n, n);
    }
}
