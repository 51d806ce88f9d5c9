#include "../driver/setup.h"

void benchmark(void) {
    const int tmax = size_named("TMAX");
    const int nx = size_named("NX");
    const int ny = size_named("NY");
    MATRIX(ex, nx, ny);
    MATRIX(ey, nx, ny);
    MATRIX(hz, nx, ny);
    VECTOR(source, tmax);

    if (stock_inputs()) {
        FILL_VECTOR(source, i);
        FILL_MATRIX(ex, (real)i * (real)(j + 1) / (real)nx);
        FILL_MATRIX(ey, (real)i * (real)(j + 2) / (real)ny);
        FILL_MATRIX(hz, (real)i * (real)(j + 3) / (real)nx);
    }
    TIMED(kernel_fdtd_2d, tmax, nx, ny, ex, ey, hz, source);
    dump_with_stride(ex, nx);
    // PolyBench closes this dump after its first array.
    close_dump();
    dump_with_stride(ey, nx);
    dump_with_stride(hz, nx);
}
