//! Nests on which a compiler can run for minutes. They need not be optimised, but must come through with their bits.

use crate::loops::Built;

/// Far beyond what any of these takes, so that only a search without end reaches it.
const ENDLESS: &str = "timeout 120";

#[track_caller]
fn finishes(body: &str, level: &str) {
    let folder = crate::loops::program(body);
    folder.ok(&format!("clang-22 {level} -ffp-contract=off -S -emit-llvm kernel.c"));
    folder.ok(&format!("{ENDLESS} polyopt kernel.ll --force -o optimized.ll"));
    Built::from(folder, "optimized.ll", "kernel.c").same_bits("{}");
}

#[test]
fn numbers_that_grow_inside_the_scheduler() {
    finishes(
        "for (int i = n - 1; i >= 0; i--) FOR(j, i, (n < i + 19 ? n : i + 19)) {
            a[i + 2][j] = a[i][j] > b[j][i] ? a[i][j] : b[j][i];
            for (int k = 11; k >= 0; k -= 2) for (int l = 2; l < n; l += 2) a[i + 2][l] += b[i + 1][k] * 0.57;
        }",
        "-O2 -march=x86-64-v3",
    );
}

#[test]
fn divisions_and_remainders_in_subscripts() {
    finishes(
        "FOR(i, 0, n / 3) FOR(j, i, n / 2) {
            if (a[n - 1 - i][j + 1] >= b[3][j]) a[i + 1][j] = b[j / 4][n - 1 - i] + b[2 * i + 1][(j - 10) % 5 + 10];
            for (int k = n / 3; k >= 0; k--) { a[i][k / 4] += b[j][k + i]; a[j][k] = b[i % 3][k] - b[2 * k + 1][j]; }
        }",
        "-O1",
    );
}

#[test]
fn narrow_counters_that_could_wrap() {
    finishes(
        "short m = n; for (short i = m - 1; i >= 0; i--) for (short j = i; j < m; j++)
            for (short k = 0; k != i; k++) a[i][j] -= b[i][k] * b[k][j];
        for (short i = 0; i < m; i++) for (unsigned j = 0; j < m; j++)
            for (short k = 0; k < j + 1; k++) c[j][i] -= a[i][k] * b[k][j];",
        "-O2",
    );
}

#[test]
fn odd_coefficients_in_subscripts() {
    finishes(
        "for (int i = 0; i < n / 32; i += 2) for (int j = 0; j < n / 32 && j <= 3 * i; j += 3)
            for (int k = 0; k < n / 32 && k <= 3 * j; k += 3) {
                b[7 * j + k + 6][j] += b[j][3 * j + 3 * k + 3] * 0.5;
                a[7 * j + 3 * i + 6][2 * i + 7 * k + 4] += b[13 * j + 11 * k][k] * 0.5;
            }",
        "-O2",
    );
}
