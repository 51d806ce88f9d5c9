//! Offloading: run here through OpenCL on the CPU. No real GPU takes part.

mod checked;
mod hip;
mod resources;

use crate::loops::{Built, CALLS, LU, PRODUCT, STENCIL};
use crate::support::has_opencl;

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
    assert_eq!(built.0.nests()[0]["not_offloaded"], "a device may round sin differently");
    assert_eq!(built.same_bits("{}").versions("kernel"), ["cpu"; CALLS]);
}
