//! `--emit c`: the C compiles under gcc and clang, and gives the original's bits.

use crate::loops::{Built, CALLS, CHOLESKY, LU, ROW_RECURRENCE, STENCIL, program};
use crate::support::Folder;

/// Says whether the new function ran, as `--trace` would.
const CALLER: &str = r#"
    #include <stdio.h>
    void original(int, void *, void *, void *);
    int kernel_polyopt(int, PARAMETERS);
    void kernel(int n, void *a, void *b, void *c) {
        int done = kernel_polyopt(n, ARGUMENTS);
        if (!done) original(n, a, b, c);
        fprintf(stderr, "polyopt: kernel: %s\n", done ? "cpu" : "original");
    }"#;

fn built(body: &str, arrays: &str, compiler: &str) -> Built {
    let folder = program(body);
    folder.write(
        "caller.c",
        CALLER.replace("ARGUMENTS", arrays).replace("PARAMETERS", &arrays.replace(['a', 'b', 'c'], "void *")),
    );
    folder.ok("polyopt kernel.c --force -o new.c");
    folder.ok("clang-22 -O1 -march=native -c -Dkernel=original kernel.c -o old.o && clang-22 -O1 -ffp-contract=off -c driver.c");
    folder.ok("clang-22 -O1 -march=native driver.o kernel.c -o original -lm");
    folder.ok(&format!("{compiler} -march=native -Werror new.c caller.c old.o driver.o -o optimized -lm"));
    Built(folder)
}

#[test]
fn register_tiles_pipelines_and_transposed_squares() {
    let (gcc, clang) = ("gcc -O1 -fopenmp", "clang-22 -O2");
    for (body, arrays, compiler) in
        [(LU, "a", clang), (CHOLESKY, "a", gcc), (STENCIL, "a, b", gcc), (ROW_RECURRENCE, "a, b", clang)]
    {
        assert_eq!(built(body, arrays, compiler).same_bits("OMP_NUM_THREADS=3 {}").versions("kernel"), ["cpu"; CALLS]);
    }
}

#[test]
fn overlapping_arguments_return_zero() {
    let built = built("FOR(i, 0, n) FOR(j, 0, n) c[i][j] = b[j][i] + 1;", "b, c", "gcc -O2");
    assert_eq!(built.same_bits("{} overlap").versions("kernel").last(), Some(&"original"));
}

#[test]
fn integer_operations_math_errors_and_results() {
    let kernel = r#"
        #include <math.h>
        long kernel(int n, short k, const signed char *a, unsigned *b, float *c) {
            long sum = 0;
            for (int i = 0; i < n; i++) {
                unsigned x = b[i];
                int small = a[i] * k;
                b[i] = __builtin_rotateleft32(x, a[i]) ^ __builtin_bswap32(x) ^ __builtin_popcount(x) ^ __builtin_bitreverse32(x)
                    ^ __builtin_elementwise_add_sat(small, (int)x) ^ __builtin_elementwise_sub_sat(x, 1u << 31) ^ __builtin_elementwise_abs(small)
                    ^ (small >> 3) ^ (a[i] ? (int)x % (a[i] | 2) : x / 7) ^ (unsigned short)(x * x) ^ (int)(c[i] * 100);
                c[i] = !(c[i] < 0.25f) ? logf(c[i] - 0.5f) + fmaxf(c[i], small) : __builtin_elementwise_minimum(ldexpf(c[i], a[i] % 4), -0.0f);
                sum += small < x ? small : x;
            }
            return sum;
        }"#;
    let main = r#"
        #include <errno.h>
        #include <stdio.h>
        enum { N = 301 };
        long kernel(int, short, const signed char *, unsigned *, float *);
        int kernel_polyopt(int, short, const void *, void *, void *, long *);
        int main(void) {
            signed char a[N]; unsigned b[N], x = 1; float c[N]; long sum = 0;
            for (int i = 0; i < N; i++) a[i] = (x = x * 1664525 + 1013904223) >> 24, b[i] = x * 77, c[i] = (int)x / 2e9f;
            #ifdef NEW
            if (!kernel_polyopt(N, -1234, a, b, c, &sum)) return 1;
            #else
            sum = kernel(N, -1234, a, b, c);
            #endif
            printf("%d %ld\n", errno, sum);
            for (int i = 0; i < N; i++) printf("%u %a\n", b[i], c[i] == c[i] ? c[i] : 1e30);
        }"#;
    let folder = Folder::with("kernel.c", kernel);
    folder.write("main.c", main);
    let expected = folder.ok("clang-22 -march=native kernel.c main.c -lm -o old && ./old").stdout;
    assert!(expected.starts_with("33 "), "the test should set EDOM: {expected}");
    folder.ok("polyopt kernel.c --force --emit c");
    for compiler in ["gcc -fopenmp", "clang-22"] {
        assert_eq!(
            folder.ok(&format!("{compiler} -O2 -march=native -DNEW kernel.opt.c main.c -lm -o new && ./new")).stdout,
            expected
        );
    }
}
