//! Each transformation: the report names it, the trace shows that it ran, and the bits are the original's.

use crate::loops::{Built, CALLS, GAUSS_SEIDEL, LU, PRODUCT, STENCIL, check};

#[test]
fn lu() {
    check(LU, "--tile 32", "register tiles");
    check(LU, "", "rows transposed");
}

#[test]
fn matrix_product() {
    check(PRODUCT, "--tile 32", "register tiles");
    check(PRODUCT, "--no-parallel", "register tiles");
}

#[test]
fn stencil_across_time() {
    check(STENCIL, "--tile 32", "wavefront of tiles");
    check(STENCIL, "--no-parallel", "tiled");
}

#[test]
fn overlapping_arguments_run_the_original() {
    let finished = Built::of(PRODUCT, "--tile 32").same_bits("{} overlap");
    // At sizes 0 and 1 the elements that are touched do not overlap yet.
    assert_eq!(finished.versions("kernel"), ["cpu", "cpu", "original", "original", "original", "original"]);
    assert!(
        finished.stderr.contains("polyopt: note: kernel: it is not so that c and b are apart"),
        "{}",
        finished.stderr
    );
}

#[test]
fn small_calls_run_the_original_until_they_repay_a_first_call() {
    let folder = crate::loops::program(PRODUCT);
    let sizes = "-DSIZES=1,26,26,26,26,26";
    let finished =
        Built::from(folder, &format!("kernel.c --cpu haswell {sizes}"), &format!("kernel.c {sizes}")).same_bits("{}");
    let versions = finished.versions("kernel");
    assert_eq!([versions[0], versions[1], versions[5]], ["original", "original", "cpu"]);
}

#[test]
fn orthogonalisation_takes_its_steps_on_strips_of_columns() {
    let body = "FOR(k, 0, n) {
        double norm = 1;
        FOR(i, 0, n) norm += a[i][k] * a[i][k];
        FOR(i, 0, n) b[i][k] = a[i][k] / norm;
        FOR(j, k + 1, n) { c[k][j] = 0; FOR(i, 0, n) c[k][j] += b[i][k] * a[i][j]; FOR(i, 0, n) a[i][j] -= b[i][k] * c[k][j]; }
    }";
    check(body, "", "columns packed");
}

#[test]
fn contractions_on_triangles_and_in_other_algebras() {
    check("FOR(i, 0, n) FOR(j, 0, i + 1) FOR(k, j, n) c[i][j] += a[k][i] * b[j][k];", "", "register tiles");
    check(
        "FOR(i, 0, n) FOR(j, 0, n) for (int k = i; k >= 0; k--) c[j][i] = fmin(c[j][i], a[i][k] + b[k][j]);",
        "",
        "register tiles",
    );
    check(
        "FOR(i, 0, n) FOR(j, 0, n) { double s = 0; FOR(k, 0, n) s += a[i][k] * b[k][j]; c[i][j] = s * s - c[i][j]; }",
        "",
        "register tiles",
    );
    check(
        "FOR(i, 0, n) FOR(j, 0, n) FOR(k, 0, n / 8) FOR(l, 0, 3) c[i][j] += a[i][4 * k + l] * b[k][j + l];",
        "",
        "register tiles",
    );
}

#[test]
fn cholesky_and_triangular_solve() {
    let cholesky = "FOR(i, 0, n) {
        FOR(j, 0, i) { FOR(k, 0, j) a[i][j] -= a[i][k] * a[j][k]; a[i][j] /= a[j][j]; }
        FOR(k, 0, i) a[i][i] -= a[i][k] * a[i][k];
        a[i][i] = sqrt(a[i][i]);
    }";
    check(cholesky, "", "register tiles");
    check(
        "FOR(j, 0, n) FOR(i, 0, n) { FOR(k, 0, i) b[i][j] -= a[i][k] * b[k][j]; b[i][j] /= a[i][i]; }",
        "",
        "register tiles",
    );
}

#[test]
fn right_hand_sides_in_rows_are_solved_side_by_side() {
    let body = "FOR(r, 0, n) for (int i = n - 1; i >= 0; i--) { FOR(j, i + 1, n) b[r][i] -= a[i][j] * b[r][j]; b[r][i] /= a[i][i]; }";
    check(body, "", "rows transposed");
}

#[test]
fn pixels_and_their_channels_become_one_loop() {
    let body = "double (*in)[N / 3][3] = (void *)a, (*out)[N / 3][3] = (void *)b;
        FOR(i, 1, n) FOR(j, 1, N / 3 - 1) FOR(k, 0, 3) out[i][j][k] = in[i - 1][j][k] + in[i][j + 1][k];";
    check(body, "", "vectors");
}

#[test]
fn many_tiny_products_get_a_schedule_of_their_own() {
    let body = "FOR(q, 0, 50) FOR(i, 0, n / 30) FOR(j, 0, n / 30) FOR(k, 0, n / 30)
        ((double (*)[16][16])c)[q][i][j] += a[q + i][k] * b[k][j];";
    let built = Built::of(body, "--no-parallel");
    built.assert_change("an outer loop in vectors where inner ones are short");
    built.same_bits("{}");
}

#[test]
fn statements_far_apart_in_one_loop() {
    check("FOR(i, 1, n) FOR(j, 1, n) b[i][j] = a[i][j], b[j][i] = a[i][j];", "", "threads");
    check("FOR(i, 1, n) FOR(j, 1, n) c[0][i] += a[i][j] * b[0][j], c[0][j] += a[i][j] * b[0][i];", "", "rows jammed");
}

#[test]
fn recurrences_along_rows() {
    check("FOR(i, 0, n) FOR(j, 1, n) a[i][j] = 0.5 * a[i][j - 1] + b[i][j];", "", "rows jammed");
    check("FOR(i, 0, n) { FOR(j, 0, i) b[0][i] -= a[i][j] * b[0][j]; b[0][i] /= a[i][i]; }", "", "rows jammed");
    check(
        "FOR(t, 0, n / 8) FOR(i, 1, n - 1) FOR(j, 1, n - 1) a[i][j] = (a[i - 1][j] + a[i][j - 1] + a[i + 1][j + 1]) / 3;",
        "",
        "diagonals",
    );
}

#[test]
fn recurrences_from_row_to_row_advance_along_diagonals() {
    check(GAUSS_SEIDEL, "--cpu haswell", "diagonals");
    // The rows above are read only under a condition.
    let longest = "int (*t)[2 * N] = (void *)c;
        FOR(i, 1, n) FOR(j, 1, n) t[i][j] = a[0][i] < b[0][j] ? t[i - 1][j - 1] + 1u : t[i - 1][j] ^ t[i][j - 1];";
    check(longest, "", "diagonals");
    check("FOR(i, 1, n) for (int j = n - 2; j >= 0; j--) a[i][j] += (a[i - 1][j] - a[i][j + 1]) / 2;", "", "diagonals");
}

#[test]
fn constant_sizes_are_transformed_as_variable_ones_are() {
    let warping = "FOR(i, 1, n) FOR(j, 1, n) c[i][j] = a[i][j] + 0.5 * (c[i - 1][j] - c[i][j - 1] + c[i - 1][j - 1]);";
    let splits = "int (*t)[2 * N] = (void *)a;
        for (int i = n - 1; i >= 0; i--) FOR(j, i + 1, n) FOR(k, i, j) t[i][j] += t[i][k] ^ t[k + 1][j];";
    check(&format!("n = N; {LU}"), "--tile 32", "threads");
    check(&format!("n = N; {warping}"), "", "diagonals");
    check(&format!("n = N; {splits}"), "", "register tiles");
}

#[test]
fn short_sums_over_a_sliding_window_stay_in_registers() {
    let blur = "FOR(i, 0, n - 4) FOR(j, 0, n - 4) FOR(k, 0, 5) FOR(l, 0, 5) c[i][j] += a[i + k][j + l] * b[k][l];";
    check(blur, "", "sums in registers");
}

#[test]
fn buffers_that_alternate_are_tiled_across_time() {
    let body = "double (*both)[N / 2][N] = (void *)a;
        FOR(t, 0, n / 4) FOR(i, 1, n / 2 - 1) FOR(j, 1, n - 1)
            both[(t + 1) % 2][i][j] = (both[t % 2][i - 1][j] + both[t % 2][i + 1][j] + both[t % 2][i][j + 1]) / 3;";
    check(body, "", "tiled");
}

#[test]
fn conditional_updates_are_contractions() {
    check(
        "FOR(i, 0, n) FOR(j, 0, n) FOR(k, 0, n) if (a[i][k] + b[k][j] < c[i][j]) c[i][j] = a[i][k] + b[k][j];",
        "",
        "register tiles",
    );
    let by_diagonals = "unsigned (*t)[2 * N] = (void *)a;
        FOR(length, 1, n) FOR(i, 0, n - length) FOR(k, i, i + length) {
            unsigned cost = t[i][k] + t[k + 1][i + length];
            if (cost < t[i][i + length]) t[i][i + length] = cost;
        }";
    check(by_diagonals, "", "register tiles");
}

#[test]
fn passes_over_one_matrix_are_fused() {
    check(
        "FOR(i, 0, n) FOR(j, 0, n) b[0][i] += a[i][j] * b[1][j]; FOR(i, 0, n) FOR(j, 0, n) c[0][i] += a[j][i] * c[1][j];",
        "",
        "fused",
    );
}

#[test]
fn closure_is_split_at_its_row_and_column() {
    check(
        "FOR(k, 0, n) FOR(i, 0, n) FOR(j, 0, n) a[i][j] = fmin(a[i][j], fabs(a[i][k]) + fabs(a[k][j]));",
        "",
        "steps for each row",
    );
}

#[test]
fn scratch_row_is_private_and_keeps_its_last_values() {
    let body = "FOR(i, 0, n) { FOR(j, 0, n) { c[0][j] = 0; FOR(k, 0, n) c[0][j] += a[i][k] * b[k][j]; } FOR(j, 0, n) a[i][j] = c[0][j]; }";
    check(body, "", "register tiles");
}

#[test]
fn line_solvers_that_share_scratch_space_run_side_by_side() {
    for scratch in ["c[0]", "c[i]"] {
        let body = format!(
            "FOR(t, 0, 3) FOR(i, 0, n) {{
                {scratch}[0] = 0.5;
                FOR(j, 1, n) {scratch}[j] = (a[i][j] - 0.25 * {scratch}[j - 1]) / 3;
                for (int j = n - 2; j >= 0; j--) a[i][j] = 0.5 * a[i][j + 1] + {scratch}[j];
            }}"
        );
        check(&body, "", "threads");
    }
}

#[test]
fn temporaries_take_no_room_for_each_repetition() {
    // A copy for each `t` would take 240 MB, and the original would run for want of it.
    for body in [
        "FOR(i, 0, n) { double s = 0; FOR(j, 0, 9) s += a[0][j] * b[j][i]; c[0][i] = 0.5 * c[0][i] + s; }",
        "{ c[0][0] = 1; FOR(j, 1, n) c[0][j] = 0.5 * c[0][j - 1] + a[0][j]; FOR(j, 0, n) b[0][j] = 0.25 * b[0][j] + c[0][j]; }",
    ] {
        let built = Built::of(&format!("FOR(t, 0, 100000) {body}"), "--force --no-parallel");
        assert_eq!(built.same_bits("prlimit --as=150000000 {}").versions("kernel"), ["cpu"; CALLS]);
    }
}

#[test]
fn integer_reductions_are_reordered() {
    let body = "int (*t)[2 * N] = (void *)a;
        for (int i = n - 1; i >= 0; i--) FOR(j, i + 1, n) FOR(k, i, j) t[i][j] = t[i][j] > (t[i][k] ^ t[k + 1][j]) ? t[i][j] : t[i][k] ^ t[k + 1][j];";
    check(body, "", "vectors");
}

#[test]
fn long_sums_in_any_order_get_lanes_and_threads() {
    // Whole numbers add up to the same bits in any order.
    for (body, options) in [
        ("unsigned s = 7; FOR(i, 0, n) FOR(j, 0, n) s += (int)(a[i][j] * 90); **c = s;", "--threads 3"),
        ("int m = 9; FOR(i, 0, n) FOR(j, i, n) { int v = b[i][j] * 90; m = v < m ? v : m; } **c = m;", ""),
        ("double s = -0.0; FOR(i, 0, n * n) s += (int)((*a)[i] * 90); **c = s;", "--fast-math --threads 2"),
        ("FOR(i, 0, n) { float s = 0; FOR(j, 0, n) s -= (int)(a[i][j] * 90); c[i][0] = s; }", "--fast-math"),
    ] {
        check(body, options, "reductions in parts");
    }
}

#[test]
fn the_last_math_error_of_the_original_order_wins() {
    // exp overflows on the diagonal (ERANGE), and sqrt fails off it (EDOM).
    check(
        "FOR(i, 0, n) FOR(j, 0, n) c[j][i] = sqrt(b[j][i]); FOR(i, 0, n) FOR(j, 0, n) b[j][i] = exp(9 * a[j][i]);",
        "",
        "threads",
    );
    check(
        "FOR(i, 0, n) FOR(j, 0, n) b[j][i] = exp(9 * a[j][i]); FOR(i, 0, n) FOR(j, 0, n) c[j][i] = sqrt(c[j][i]);",
        "",
        "threads",
    );
}

#[test]
fn truth_values_in_temporaries_take_a_byte_each() {
    check(
        "FOR(i, 0, n) { _Bool seen = 0; FOR(j, 0, n) seen = seen || a[j][i] > 0.99; b[0][i] = seen; }",
        "",
        "vectors",
    );
}

#[test]
fn a_guard_that_would_cost_as_much_as_the_loops_is_not_worth_it() {
    let status = |subscript: &str| {
        let folder = crate::loops::program(&format!(
            "FOR(t, 0, n) FOR(i, 0, n) FOR(j, 0, n) c[t][j] = a[0][((int *)b)[{subscript}]];"
        ));
        folder.ok("polyopt kernel.c --report report.json");
        folder.nests()[0]["status"].clone()
    };
    assert_eq!([status("(t * N + i) * N + j"), status("j")], ["unchanged", "optimized"]);
}

#[test]
fn sums_along_rows_and_along_columns_share_a_strip_but_no_lanes() {
    let body = "FOR(i, 0, n) FOR(j, 0, n) { c[0][j] += b[0][i] * a[i][j]; c[1][i] += a[i][j] * b[1][j]; }";
    let built = Built::of(body, "--force --no-parallel");
    built.assert_change("sums in registers");
    assert_eq!(built.same_bits("{}").versions("kernel"), ["cpu"; CALLS]);
}

#[test]
fn joined_loops_keep_their_bits_beside_other_statements() {
    for body in [
        "FOR(i, 0, n) FOR(j, 0, N / 3) FOR(k, 0, 3) { a[i][3 * j + k] = b[i][3 * j + k]; c[i][j] += a[i][3 * j + k]; }",
        "FOR(i, 1, n) FOR(j, 0, n / 4) FOR(k, 0, 4) a[i][4 * j + k] += a[i - 1][4 * j + k] * b[0][i];",
        "FOR(j, 0, n / 2) FOR(k, 0, 2) FOR(i, 1, n) { a[0][2 * j + k] += b[i][2 * j + k]; c[i][0] += b[i][2 * j + k]; }",
    ] {
        for options in ["--force", ""] {
            Built::of(body, options).same_bits("{}");
        }
    }
}

#[test]
fn small_local_arrays_keep_their_values_and_their_registers() {
    let body = "void sync(void); double sums[4] = {1, 2, 3, 4}; sync();
        FOR(k, 0, n) FOR(j, 0, n) FOR(u, 0, 4) sums[u] += a[j][k] * b[u][j];
        sync(); FOR(u, 0, 4) c[0][u] = sums[u];";
    assert!(Built::of(body, "--force").same_bits("{}").versions("kernel").contains(&"cpu"));
    let folder = crate::loops::program(
        &body.replace("{1, 2, 3, 4}", "{0}").replace("FOR(u, 0, 4) c[0][u] = sums[u]", "c[0][0] = sums[0]"),
    );
    let ir = folder.ok("polyopt cc -O2 --polyopt-force -fno-discard-value-names -S -emit-llvm kernel.c -o -").stdout;
    assert!(ir.contains("polyopt.kernel") && !ir.contains("%sums = alloca"));
}
