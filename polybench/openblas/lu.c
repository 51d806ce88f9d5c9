#include "blas.h"

void kernel_lu(int n, real A[n][n]) {
    factor_lu(n, A);
}
