//! Offloading: run here through OpenCL on the CPU. No real GPU takes part.

mod checked;
mod hip;
mod real_programs;
mod resources;

use crate::loops::{Built, CALLS, LU, PRODUCT, STENCIL, source};
use crate::support::{Folder, has_opencl};

#[track_caller]
fn check(body: &str) {
    if has_opencl() {
        let built = Built::of(body, "--gpu=opencl --tile 32");
        built.assert_change("GPU kernel");
        assert_eq!(built.same_bits("{}").versions("kernel"), ["opencl"; CALLS]);
    }
}

#[test]
fn lu() {
    check(LU);
}

#[test]
fn matrix_product() {
    check(PRODUCT);
}

#[test]
fn stencil_across_time() {
    check(STENCIL);
}

#[test]
fn temporaries_conditions_and_gaps() {
    check(
        "FOR(i, 0, n) FOR(j, 0, i / 2) { double s = 0; FOR(k, 0, n) s += a[i][k] * b[k][j]; if (s > c[i][2 * j]) c[i][2 * j] = s; }",
    );
}

#[test]
fn overlapping_arguments_run_the_original() {
    if has_opencl() {
        let finished = Built::of(PRODUCT, "--gpu=opencl").same_bits("{} overlap");
        assert_eq!(finished.versions("kernel"), ["opencl", "opencl", "original", "original", "original", "original"]);
    }
}

#[test]
fn a_domain_error_sends_the_region_to_the_cpu() {
    if has_opencl() {
        let finished = Built::of("FOR(i, 0, n) FOR(j, 0, n) b[i][j] = sqrt(b[i][j]);", "--gpu=opencl").same_bits("{}");
        assert_eq!(finished.versions("kernel"), ["opencl", "opencl", "cpu", "cpu", "cpu", "cpu"]);
    }
}

#[test]
fn without_a_device_the_cpu_version_runs() {
    let finished = Built::of(LU, "--gpu --tile 32").same_bits("POLYOPT_DEVICE=99 {}");
    assert_eq!(finished.versions("kernel"), ["cpu"; CALLS]);
    assert!(finished.stderr.contains("polyopt: note: "));
}

#[test]
fn math_that_a_device_rounds_differently_stays_on_the_cpu() {
    let built = Built::of("FOR(i, 0, n) FOR(j, 0, n) b[i][j] = sin(a[i][j]);", "--gpu=opencl");
    assert_eq!(built.0.nests()[0]["not_offloaded"], "a device rounds sin differently, which --fast-math allows");
    assert_eq!(built.same_bits("{}").versions("kernel"), ["cpu"; CALLS]);
}

/// PoCL's own way with barriers under conditions gave wrong results for such sequences of short steps.
#[test]
fn barriers_under_conditions() {
    if has_opencl() {
        let body = "long s = 77; int j = 0; FOR(i, n / 2, (n < n / 2 + 29 ? n : n / 2 + 29)) for (j = 0; j < 14; j += 3) s += j;
            FOR(i, 0, n) FOR(j, (i > 8 ? i - 8 : 0), n) { FOR(k, 0, i) a[i][n - 1 - j] -= 0.3; s += 5; } **c = s + j;";
        assert_eq!(Built::of(body, "--gpu=opencl --tile 4").same_bits("{}").versions("kernel"), ["opencl"; CALLS]);
    }
}

#[test]
fn offsets_beyond_two_gibibytes_and_grids_beyond_one_launch() {
    let source = "#include <stdio.h>\n#include <stdlib.h>
        enum { ROWS = 70001, ROW = 31000 };
        void kernel(long n, char (*a)[ROW], int (*b)[2]) {
            for (long i = 0; i < n; i++) for (long j = 0; j < 2; j++)
                for (long k = 0; k < n / 70000; k++) b[i][j] = b[i][j] * 3 + a[i][j] + i;
        }
        int main(void) {
            static int b[ROWS][2];
            char (*a)[ROW] = calloc(ROWS, ROW);
            a[ROWS - 1][1] = 9;
            kernel(ROWS, a, b);
            printf(\"%d %d\\n\", b[65535][0], b[ROWS - 1][1]);
        }";
    if has_opencl() {
        let finished =
            Folder::with("far.c", source).ok("polyopt far.c --function kernel --gpu=opencl --tile 1 --trace --run");
        assert_eq!((finished.stdout.as_str(), finished.versions("kernel")), ("65535 70009\n", vec!["opencl"]));
    }
}

/// LLVM's SPIR-V writer, run twice in one process, now and then reuses the labels of the first module.
#[test]
fn many_regions_give_the_same_bytes_each_time() {
    let function =
        |number| source("FOR(i, 0, n) FOR(j, 0, n) a[i][j] += b[j][i];").replace("kernel", &format!("kernel{number}"));
    let functions: String =
        (0..30).map(|number| function(number).replace("enum { N = 307 };", "#define N 307")).collect();
    let folder = Folder::with("many.c", functions);
    folder.ok("for n in 1 2 3; do polyopt many.c --gpu=opencl --no-parallel -o $n.ll || exit; done");
    assert!(folder.read("1.ll") == folder.read("2.ll") && folder.read("1.ll") == folder.read("3.ll"));
}

/// isl cannot find the first element that this reads.
#[test]
fn a_footprint_that_isl_fails_on_is_no_fault() {
    let body = "for (int j = 0; j < n; j += 3) FOR(k, 0, j + 1) a[j][k] = b[2 * k][j];";
    assert_eq!(Built::of(body, "--gpu=cuda").same_bits("{}").versions("kernel"), ["cpu"; CALLS]);
}

#[test]
fn a_sum_with_a_closed_form_needs_no_wide_integers_in_spirv() {
    let source = "void sum(long n, long m, unsigned step, unsigned *out) {
        for (long t = 0; t < m; t++) for (long i = n - 2; i >= 2; i--) *out += 83u * step;
    }";
    let said = crate::support::Folder::with("sum.c", source).ok("polyopt sum.c --emit spirv").stderr;
    assert!(said.contains("2 GPU kernels"), "{said}");
}
