// The body's multiply-add is fused in the caller that has FMA.
// runs: none
#define OWN_KERNEL
#include "nest.h"

#define PRODUCT FOR(i, 0, n) FOR(k, 0, n) FOR(j, 0, n) c[i][j] += a[i][k] * b[k][j]
__attribute__((always_inline)) static inline void forced(int n) { PRODUCT; }
static void left_to_llvm(int n) { PRODUCT; }

KERNEL __attribute__((target("avx2,fma"))) void kernel(int n) { forced(n); }
KERNEL __attribute__((target("avx2,fma"))) void other(int n) { left_to_llvm(n); }

int main(void) { fill(0.1, 0.7), other(size), print_result(), kernel(size), print_result(); }
