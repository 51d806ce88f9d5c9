//! The loops of real programs on a device, what they move, and how often they launch.

use super::checked::Checked;
use crate::loops::{Built, STENCIL, program};
use crate::support::{Finished, Folder, has, has_opencl, polybench_kernels};

const SIZES: &[u32] = &[1, 33, 70];
const MATRIX_BYTES: u64 = 307 * 307 * 8;

/// A field of the last line of `POLYOPT_TIMES`.
fn last(finished: &Finished, field: &str) -> u64 {
    let (_, rest) = finished.stderr.rsplit_once(&format!(" {field}=")).expect(&finished.stderr);
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

/// Under the checker and on OpenCL. Returns what the last call on the latter printed.
#[track_caller]
fn check(body: &str) -> Option<Finished> {
    assert_eq!(Checked::of(body, SIZES).same_bits("").versions("kernel").last(), Some(&"cuda"));
    has_opencl().then(|| {
        let finished = Built::of(body, "--gpu=opencl --no-parallel").same_bits("POLYOPT_TIMES=1 {}");
        assert_eq!(finished.versions("kernel").last(), Some(&"opencl"), "{}", finished.stderr);
        finished
    })
}

#[track_caller]
fn moves_two_arrays_at_most_once_each_way(body: &str) {
    for finished in check(body).iter() {
        assert!(last(finished, "launches") > 2, "{}", finished.stderr);
        assert!(
            ["uploaded", "downloaded"].iter().all(|way| last(finished, way) <= 2 * MATRIX_BYTES),
            "{}",
            finished.stderr
        );
    }
}

#[test]
fn data_stays_around_a_test_for_convergence() {
    moves_two_arrays_at_most_once_each_way(
        "FOR(t, 0, 50) {
            double change = 0;
            FOR(i, 1, n - 1) FOR(j, 1, n - 1) {
                b[i][j] = 0.25 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
                change = fmax(change, fabs(b[i][j] - a[i][j]));
            }
            FOR(i, 1, n - 1) FOR(j, 1, n - 1) a[i][j] = b[i][j];
            if (change < 5) break;
        }",
    );
}

#[test]
fn what_follows_an_early_exit_sees_the_step_that_took_it() {
    check(
        "int t, left = -1;
         for (t = 0; t < 50; t++) {
            FOR(i, 0, n) FOR(j, 0, n) b[i][j] += 1;
            if (b[0][1] > 5) { left = t; break; }
            FOR(i, 0, n) FOR(j, 0, n) b[i][j] *= 1.01;
         }
         c[0][0] = t, c[0][1] = left;",
    );
}

#[test]
fn data_stays_while_buffers_take_turns() {
    moves_two_arrays_at_most_once_each_way(
        "FOR(t, 0, n / 2) {
            FOR(i, 1, n - 1) FOR(j, 1, n - 1) b[i][j] = 0.25 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
            double (*old)[N] = a; a = b; b = old;
        }",
    );
}

#[test]
fn a_stencil_takes_four_steps_or_more_in_a_launch() {
    check(STENCIL).inspect(|finished| assert!(last(finished, "launches") <= 301 / 4 / 4, "{}", finished.stderr));
    let said = program(STENCIL).ok("polyopt kernel.c --gpu=cuda").stderr;
    let steps =
        said.split(" steps in one launch").next().and_then(|start| start.rsplit(' ').next()?.parse::<u32>().ok());
    assert!(steps >= Some(4), "{said}");
}

#[test]
fn rows_from_a_table() {
    check(
        "double *rows[N]; FOR(i, 0, n) rows[i] = a[i * 7 % N]; __asm__ volatile(\"\" : : \"r\"(rows) : \"memory\");
         FOR(i, 0, n) FOR(j, 0, n) FOR(k, 0, n) rows[i][j] += b[i][k] * c[k][j];",
    );
}

#[test]
fn an_index_array() {
    check("FOR(i, 0, n) FOR(j, 0, n) c[j][i] += b[j][(int)(fabs(a[0][i + 1]) * 300)];");
}

#[test]
fn a_product_that_skips_steps() {
    check("FOR(i, 0, n) FOR(k, 0, n) if (a[i][k] > 0) FOR(j, 0, n) c[i][j] += a[i][k] * b[k][j];");
}

#[test]
fn a_padded_convolution() {
    check(
        "FOR(y, 0, n) FOR(x, 0, n) FOR(dy, -1, 2) FOR(dx, -1, 2)
            if (y + dy >= 0 && y + dy < n && x + dx >= 0 && x + dx < n) c[y][x] += a[y + dy][x + dx] * b[dy + 1][dx + 1];",
    );
}

#[test]
fn lu_with_pivoting() {
    check(
        "FOR(k, 0, n) {
            int best = k;
            FOR(i, k + 1, n) if (fabs(b[i][k]) > fabs(b[best][k])) best = i;
            FOR(j, 0, n) { double t = b[k][j]; b[k][j] = b[best][j]; b[best][j] = t; }
            FOR(i, k + 1, n) { b[i][k] /= b[k][k]; FOR(j, k + 1, n) b[i][j] -= b[i][k] * b[k][j]; }
        }",
    );
}

#[test]
fn math_functions_under_fast_math_are_within_a_few_units() {
    let source = "#include <math.h>\n#include <stdio.h>
        double x[64][64], y[5][64][64];
        void kernel(void) { for (int i = 0; i < 64; i++) for (int j = 0; j < 64; j++) {
            double v = x[i][j];
            y[0][i][j] = exp(v - 20); y[1][i][j] = log(v); y[2][i][j] = sin(v) + 2; y[3][i][j] = cos(v) + 2; y[4][i][j] = pow(v, 1.7);
        } }
        int main(void) {
            for (int p = 0; p < 4096; p++) x[p / 64][p % 64] = 0.003 + p * 0.01;
            kernel();
            for (int p = 0; p < 5 * 4096; p++) printf(\"%.17e\\n\", y[p / 4096][p / 64 % 64][p % 64]);
        }";
    if has_opencl() {
        let said = Folder::with("m.c", source)
            .ok("polyopt m.c --function kernel --gpu=opencl --fast-math --verify --tolerance 1e-14")
            .stderr;
        assert!(said.contains("(ran: opencl)") && said.contains("verified: "), "{said}");
    }
}

#[test]
fn the_cost_model_offloads_a_product_and_not_a_sweep() {
    let reason = |body: &str| {
        let folder = Folder::with(
            "k.c",
            format!(
                "void f(long n, float *a, float *b, float *c) {{ for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) {body} }}"
            ),
        );
        folder.ok("polyopt k.c --gpu --report report.json");
        folder.nests()[0]["not_offloaded"].as_str().map(String::from)
    };
    assert_eq!(reason("for (long k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];"), None);
    assert_eq!(reason("c[j * n + i] = a[j * n + i];").as_deref(), Some("no GPU is expected to beat the CPU"));
}

#[test]
fn all_spirv_is_valid() {
    if !has("spirv-val", "spirv-val --version") {
        return;
    }
    let flag = "void f(int n, _Bool on, double *a) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i * n + j] += on ? i : a[i * n + j]; }";
    let folder = Folder::with("flag.c", flag);
    for source in polybench_kernels().into_iter().chain([folder.path("flag.c")]) {
        folder.ok(&format!("polyopt '{}' --no-parallel -o k.spv && spirv-val k.spv", source.display()));
    }
}

#[test]
fn the_doctor_runs_each_shape_and_writes_its_results() {
    if has_opencl() {
        let folder = Folder::new();
        let table = folder.ok("polyopt doctor --gpu=opencl --size 80").stdout;
        assert_eq!(table.matches("same bits").count(), 7, "{table}");
        let results: serde_json::Value = serde_json::from_str(&folder.read("polyopt-gpu.json")).unwrap();
        let product = &results["shapes"][0];
        assert!(
            results["device"].is_string()
                && product["kernel_seconds"].is_f64()
                && product["model_kernel_seconds"].is_f64(),
            "{results}"
        );
    }
    let failed = Folder::new().run("POLYOPT_DEVICE=99 polyopt doctor --gpu");
    assert!(failed.code == Some(1) && failed.stderr.contains("no device runs a kernel"), "{}", failed.stderr);
}
