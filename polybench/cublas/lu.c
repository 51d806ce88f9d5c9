#include "offload.h"

void kernel_lu(int n, real A[n][n]) {
    for (open_device(WITH_SOLVER); next_pass();) {
        // Factoring the transpose would leave the unit diagonal with U.
        real *by_row = upload(*A, n, n);
        real *by_column = allocate(bytes_of(n, n));
        transpose(n, by_column, by_row);
        int work_count = 0;
        CALL(SOLVER(getrf_bufferSize), device.solver, n, n, by_column, n, &work_count);
        real *work = allocate(bytes_of(1, work_count));
        int *info = allocate(sizeof *info);
        start_kernels();
        // With no array for the pivots, it does not pivot.
        CALL(SOLVER(getrf), device.solver, n, n, by_column, n, work, NULL, info);
        stop_kernels();
        require_factored(info);
        transpose(n, by_row, by_column);
        download(*A, by_row, n, n);
    }
}
