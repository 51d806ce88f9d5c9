//! Sweeps over grids: rows that share their loads, chains of sweeps, and temporaries that need no memory.

use crate::loops::{STENCIL, check, program};

const BLUR: &str = "
    FOR(i, 0, n) FOR(j, 1, n - 1) t[i][j] = (a[i][j - 1] + a[i][j] + a[i][j + 1]) * 0.3;
    FOR(i, 1, n - 1) FOR(j, 1, n - 1) b[i][j] = (t[i - 1][j] + t[i][j] + t[i + 1][j]) * 0.3;";

#[test]
fn rows_share_their_loads() {
    check(STENCIL, "", "4 rows at a time");
    let wide = "FOR(i, 2, n - 2) FOR(j, 2, n - 2)
        c[i][j] = a[i - 2][j] + a[i - 1][j] + a[i + 1][j] + a[i + 2][j] + a[i][j - 2] + a[i][j + 2] - 6 * a[i][j];";
    check(wide, "", "rows at a time");
}

#[test]
fn with_avx512_a_rows_neighbours_come_from_registers() {
    let assembly = program(STENCIL).ok(
        "polyopt kernel.c --target x86_64-linux-gnu --cpu znver4 --force -o kernel.o && llvm-objdump-22 -d kernel.o",
    );
    assert!(["valignq", "vpermt2pd"].iter().any(|shift| assembly.stdout.contains(shift)));
}

#[test]
fn a_consumer_follows_its_producer_by_a_few_rows() {
    for options in ["--no-parallel", "--threads 3"] {
        check(&format!("double (*t)[N] = c; {BLUR}"), options, "loops fused");
    }
}

#[test]
fn a_temporary_that_nothing_reads_later_is_not_stored() {
    let with = |rest: &str| {
        format!("void *malloc(size_t), free(void *); double (*t)[N] = malloc(N * sizeof *t); {BLUR} {rest} free(t);")
    };
    let stores = |body: &str| {
        let tree = program(body).ok("polyopt kernel.c --force --emit tree -o -").stdout;
        tree.contains("S1")
    };
    let (dead, live) = (with(""), with("if (n > 9) c[0][0] = t[4][4];"));
    assert_eq!([stores(&dead), stores(&live)], [false, true]);
    check(&dead, "", "vectors");
    check(&live, "", "loops fused");
}

#[test]
fn a_temporary_is_kept_where_its_readers_would_compute_something_else() {
    let sum = "b[i][j] = t[i - 1][j] + t[i + 1][j]";
    for (producer, reader, flags) in [
        ("{ FOR(j, 0, n) c[0][j] += a[i][j]; FOR(j, 0, n) t[i][j] = c[0][j] + 2; }", sum, ""),
        ("FOR(j, 0, n) t[i][j] = a[i][j] * 3;", sum, "-ffp-contract=fast"),
        ("FOR(j, 0, n) t[i][j] = 3;", "b[i][j] = a[i][j] * (1 / t[i - 1][j])", ""),
        ("FOR(j, 0, n) t[i][j] = a[i][j] * 1e308;", "double x = t[i][j]; b[i][j] = a[i][j] < 1 ? x : 0", ""),
        ("FOR(j, 0, n) t[i][j] = sqrt(a[i][j]);", sum, "-fno-math-errno"),
    ] {
        let folder = program(&format!(
            "void *malloc(size_t), free(void *); double (*t)[N] = malloc(N * sizeof *t);
            FOR(i, 0, n) {producer} FOR(i, 1, n - 1) FOR(j, 0, n) {{ {reader}; }} free(t);"
        ));
        folder.ok(&format!(
            "clang-22 -O1 -Xclang -disable-llvm-passes -fno-discard-value-names {flags} -S -emit-llvm kernel.c"
        ));
        let plan = folder.ok("polyopt kernel.ll --force --no-parallel --emit loops").stdout;
        assert!(plan.lines().any(|line| line.contains("b@(") && line.contains("call@(")), "{producer}: {plan}");
    }
}
