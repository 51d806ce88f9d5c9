//! What is found in compilers' output, and the reasons for what is not.

use crate::loops::{Built, LU, PRODUCT, STENCIL, program};
use crate::support::{Folder, has};

#[track_caller]
fn from_ir(body: &str, compiler: &str, options: &str) -> Built {
    let folder = program(body);
    folder.ok(&format!("{compiler} -ffp-contract=off -S -emit-llvm kernel.c"));
    let built = Built::from(folder, &format!("kernel.ll --force {options}"), "kernel.c");
    assert_eq!(built.same_bits("{}").versions("kernel").last(), Some(&"cpu"), "{compiler}");
    built
}

#[test]
fn the_same_nest_at_every_level() {
    for level in ["-O0", "-O1 -g", "-O2", "-O3 -march=native -g"] {
        from_ir(LU, &format!("clang-22 {level}"), "--tile 32").assert_change("register tiles");
        from_ir(STENCIL, &format!("clang-22 {level}"), "").assert_change("tiled");
    }
}

#[test]
fn clang_14() {
    for level in ["-O0", "-O2"].into_iter().filter(|_| has("clang-14", "clang-14 --version")) {
        from_ir(PRODUCT, &format!("clang-14 {level}"), "").assert_change("register tiles");
    }
}

#[test]
fn an_unrolled_loop_and_its_remainder_are_one_loop() {
    let body = "double (*restrict x)[N] = c; FOR(i, 0, n) FOR(j, 0, n) { double s = 0; FOR(k, 0, n) s += a[i][k] / b[k][j]; x[i][j] = s; }";
    from_ir(body, "clang-22 -O2 -march=native", "--tile 4").assert_change("register tiles");
}

#[test]
fn a_remainder_that_a_mask_picks_does_not_limit_the_size() {
    let body = "FOR(i, 0, n) FOR(j, 0, n) { double *restrict x = &c[i][j], *q = *b + j;
        for (double *p = a[i]; p != a[i] + n; p++, q += N) *x += *p * *q; }";
    from_ir(body, "clang-22 -O3 -march=x86-64-v3 -mllvm -unroll-count=8", "");
}

#[test]
fn the_loops_beside_a_long_vector_loop_that_was_written_out() {
    let body = "FOR(r, 0, 2) FOR(i, 1, n) { FOR(j, 0, 160) FOR(k, 0, n) (*c)[j] += a[i][k] * b[k][j]; FOR(j, 0, 160) a[i][j] = (*c)[j]; }";
    from_ir(body, "clang-22 -O3", "").assert_change("vectors");
}

#[test]
fn a_decrement_under_a_mask() {
    let body =
        "for (int i = n - 1; i >= 0; i--) FOR(j, i + 1, n) { if (j - 1 >= 0) a[i][j] += a[i][j - 1]; a[i][j] *= 0.5; }";
    assert_eq!(from_ir(body, "clang-22 -O1", "").0.nests()[0]["depth"], 2);
}
#[test]
fn shapes_counters_and_calls() {
    for body in [
        "double *x = *a, *y = *b; int ld = n + 2; FOR(i, 0, n) FOR(j, 0, n) x[j * ld + i] += y[i * ld + n - 1 - j];",
        "struct P { float x; int tag; double y; } *p = (void *)a; FOR(i, 0, n / 2) FOR(j, 0, n) p[j * 150 + i].y += b[j][i] * p[j * 150 + i].tag;",
        "for (unsigned long i = 0; i != (unsigned)n; i++) for (short j = n - 1; j >= 0; j -= 3) a[j][i] += b[j / 2][i % 5];",
        "for (double *row = *a; row != *a + n * N; row += N) for (double *p = row + 1; p < row + n; p++) *p += p[-1];",
        "FOR(i, 0, n) { memset(c[i], 0, n * 8); FOR(j, 0, n) FOR(k, 0, n) c[i][j] += a[i][k] * a[k][j]; memcpy(b[i], c[i], n * 4); }",
        "FOR(i, 0, n) FOR(j, 0, n) { int d = b[j][i] * 3; if (d != 0) a[j][i] += 100 / d; else if (i < j) c[j][i] = i; }",
    ] {
        from_ir(body, "clang-22 -O0", "");
        from_ir(body, "clang-22 -O2", "");
    }
}

#[test]
fn reads_through_an_index_array_are_inspected_for_overlap() {
    let body = "FOR(i, 0, n) FOR(j, 0, n) c[j][i] += b[j][(int)(fabs(a[0][i + 1]) * 300)];";
    let built = Built::of(body, "--force");
    assert_eq!(built.same_bits("{}").versions("kernel").last(), Some(&"cpu"));
    assert_eq!(built.same_bits("{} overlap").versions("kernel").last(), Some(&"original"));
}

#[track_caller]
fn reason(source: &str) -> String {
    let folder = Folder::with("loop.c", source);
    folder.ok("polyopt loop.c --force --report report.json");
    let nest = &folder.nests()[0];
    assert_eq!(nest["status"], "rejected", "{nest}");
    nest["reason"].as_str().unwrap().into()
}

#[test]
fn the_source_can_opt_out() {
    let nest = "for (int i = 0; i < n; i++) a[i]++;";
    assert!(
        reason(&format!("void f(int n, int *a) {{\n#pragma clang loop vectorize(disable)\n{nest} }}"))
            .contains("pragma")
    );
    assert!(
        reason(&format!("__attribute__((annotate(\"no_polyopt\"))) void f(int n, int *a) {{ {nest} }}"))
            .contains("annotated")
    );
    assert!(reason(&format!("#pragma STDC FENV_ACCESS ON\nvoid f(int n, double *a) {{ {nest} }}")).contains("strict"));
}

#[test]
fn a_call_splits_a_region() {
    let built = Built::of(&format!("{PRODUCT} extern int getpid(void); getpid(); {LU}"), "--tile 32");
    assert_eq!(built.same_bits("{}").versions("kernel"), ["cpu"; 12]);
}

#[test]
fn a_nest_over_budget_is_declined() {
    let loops: String = ('a'..='i').map(|v| format!("for (int {v} = 0; {v} < n; {v}++) ")).collect();
    assert!(
        reason(&format!("void f(int n, int *x) {{ {loops} x[i]++; }}"))
            .starts_with("it is over the budget of 8 nested loops")
    );
}

#[test]
fn optimising_twice_does_no_harm() {
    let folder = program(LU);
    folder.ok("polyopt kernel.c --fp-contract=off --tile 32 --gpu -o once.ll");
    let built = Built::from(folder, "once.ll --tile 8", "kernel.c");
    assert!(built.0.nests().iter().all(|nest| nest["status"] == "rejected"));
    built.same_bits("{}");
}

/// The lines of the outermost loops in the report, in order.
fn reported_lines(folder: &Folder, command: &str) -> Vec<usize> {
    folder.ok(&format!("{command} --report report.json"));
    let places = folder.nests().into_iter().flat_map(|nest| nest["outermost_loops"].as_array().unwrap().clone());
    let mut lines =
        Vec::from_iter(places.map(|place| place.as_str().unwrap().rsplit(':').next().unwrap().parse().unwrap()));
    lines.sort();
    lines
}

#[test]
fn every_outermost_loop_is_reported_once() {
    let source = "#define NEST(x) for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) x[j * n + i] += i;
        void early(int n, int *a, int *b, int flag) { if (flag) {
            NEST(a)
            return; }
            NEST(b)
            NEST(a) }
        void parallel(int n, int *a) {
            _Pragma(\"omp parallel\") NEST(a) }
        __attribute__((annotate(\"no_polyopt\"))) void kept(int n, int *a) {
            NEST(a)
            NEST(a) }
        void tangled(int n, int *a) { if (a[0]) goto in; while (n--) { a[n] *= 3; in: a[n]++; } }";
    let folder = Folder::with("loops.c", source);
    for level in ["-O0", "-O2 -Xclang -disable-llvm-passes", "-O1"] {
        folder.ok(&format!("clang-22 {level} -g -fopenmp -S -emit-llvm loops.c"));
        assert_eq!(reported_lines(&folder, "polyopt loops.ll"), [3, 5, 6, 8, 10, 11, 12], "{level}");
    }
    folder.write("dead.c", "void f(int n, int *a) { int on = 0;\nif (on) while (n--) a[n] = 1; }");
    assert_eq!(reported_lines(&folder, "polyopt dead.c"), [2]);
    assert_eq!(folder.nests()[0]["reason"], "it never repeats, or has no effect");
}

#[test]
fn loops_that_data_can_skip_stay_skipped() {
    let outcome = |body: &str| {
        let folder = program(&format!("double scale = a[0][0]; {body}"));
        folder.ok("polyopt kernel.c --report report.json");
        folder.nests()[0]["reason"].as_str().unwrap_or("optimized").to_string()
    };
    let rare = "FOR(i, 0, n) FOR(k, 0, n) FOR(j, 0, n) if (i * k == n && b[k][j] > 0) c[i][j] += b[k][j];";
    assert!(outcome(rare).starts_with("a condition on data can skip whole loops"));
    let fixed = "FOR(i, 0, n) { if (scale != 1) FOR(j, 0, n) c[i][j] *= scale; FOR(k, 0, n) FOR(j, 0, n) c[i][j] += a[i][k] * b[k][j]; }";
    assert_eq!(outcome(fixed), "optimized");
}

#[test]
fn a_short_sum_of_integers_is_priced_in_vectors() {
    let source = "void kernel(int n, int pitch, const unsigned char *a, const unsigned char *b, int *sums) {
        for (int y = 0; y < n; y++) for (int x = 0; x < n; x++) {
            int sum = 0;
            for (int i = 0; i < 16; i++) for (int j = 0; j < 16; j++) sum += __builtin_abs(a[i * pitch + j] - b[(y + i) * pitch + x + j]);
            sums[y * n + x] = sum;
        } }";
    let folder = Folder::with("kernel.c", source);
    folder.ok("polyopt kernel.c --cpu skylake-avx512 --no-parallel --assume 'n <= 16' --report report.json");
    assert_eq!(folder.nests()[0]["status"], "unchanged");
}
