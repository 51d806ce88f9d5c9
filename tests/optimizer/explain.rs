//! `polyopt explain`.

use crate::loops::{GAUSS_SEIDEL, LU, program};
use crate::support::Folder;

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in\n{text}"));
}

#[test]
fn lu_from_its_statements_to_its_new_loops() {
    let text = program(LU).ok("polyopt explain kernel.c --tile 32 --gpu").stdout;
    let parts = [
        "S1: a[i][j] = a[i][j] / a[j][j];",
        "domain  S2[i, j, k] : i <= j < n and 0 <= k < i",
        "reads   a[i][k], a[k][j], a[i][j]",
        "S0 -> S0  flow through a[i][j]  (i: 0, j: 0, k: 1)",
        "S1 -> S0  flow through a[i][k]  (i: 0, j: 1 or more)",
        "    for (j = i; j < n; j++) {\n      for (k = 0; k < i; k++) {",
        "- its integers stay in range",
        "S0, S1, S2: each step needs the step before",
        "loop k_tile: S0 at k, S1 at j, S2 at k; tiles of 32",
        "for all (32*k_tile + 32 <= i < n, 32*k_tile + 32 <= j < n, 32*k_tile <= k <= 32*k_tile + 31)",
        "kernel with blocks of",
    ];
    assert_has(&text, &parts);
}

#[test]
fn only_the_last_writer_counts() {
    let text = program(GAUSS_SEIDEL).ok("polyopt explain kernel.c").stdout;
    let distances = [
        "flow through a[i - 1][j - 1]  (t: 0, i: 1, j: 1)",
        "flow through a[i + 1][j + 1]  (t: 1, i: -1, j: -1)",
        "anti through a[i][j]  (t: 0, i: 0, j: 1)",
    ];
    assert_has(&text, &distances);
    assert!(!text.contains("or more"), "{text}");
}

#[test]
fn nests_that_are_left_alone_say_why() {
    let folder = program("int puts(const char *); FOR(i, 0, n) puts(\"\"); FOR(i, 0, n) a[0][i] = 1;");
    let parts = ["Left alone: the call to `puts`", "Left alone: no schedule is expected", "a[i] = 1.0;  // S0"];
    assert_has(&folder.ok("polyopt explain kernel.c").stdout, &parts);
    assert_eq!(folder.run("polyopt explain kernel.c --html kernel.c").code, Some(1));
}

#[test]
fn subscripts_and_counters_are_the_sources() {
    let source = "void f(int steps, double a[100][100]) { for (int timestep = 0; timestep < steps; timestep++)
        for (int row_index = 10; row_index < 90; row_index++) for (int j = 60; j < 90; j++) a[row_index][j] += a[row_index - 1][j]; }";
    let text = Folder::with("f.c", source).ok("polyopt explain f.c").stdout;
    assert_has(
        &text,
        &["S0[timestep, row_index, j]", "10 <= row_index <= 89 and 60 <= j <= 89", "writes  a[row_index][j]"],
    );
}
