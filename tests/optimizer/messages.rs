//! What is said of each nest: its names, its obstacle, hints that help, and the profile.

use crate::loops::{PRODUCT, program};
use crate::support::{Folder, has};

/// The body begins on line 3.
fn function(body: &str) -> String {
    format!(
        "struct node {{ double *row; struct node *next; }}; double weigh(double); int puts(const char *);
         void f(int n, int w, int step, double *a, double *b, int *x, int *h, struct node *list, volatile int *v) {{\n{body}\n}}"
    )
}

fn first_nest(source: &str, options: &str) -> serde_json::Value {
    let folder = Folder::with("loop.c", source);
    folder.ok(&format!("polyopt loop.c --force {options} --report report.json"));
    folder.nests().remove(0)
}

const ROWS: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)";

#[test]
fn a_reason_names_the_obstacle_and_its_line() {
    for (body, reason) in [
        (format!("{ROWS}\nputs(\"\");"), "the call to `puts` may have side effects (loop.c:4)"),
        (format!("{ROWS}\na[j] = *v;"), "it has a volatile or atomic access (loop.c:4)"),
        (format!("{ROWS}\nh[x[j]]++;"), "`h[x[j]]` is written through an index (loop.c:4)"),
        (format!("{ROWS}\na[j * j] += i;"), "`a[j * j]` multiplies counters (loop.c:4)"),
        (
            "for (struct node *p = list; p; p = p->next) for (int j = 0; j < n; j++) a[j] += j;".into(),
            "the loop follows `p` along a linked list (loop.c:3)",
        ),
        (
            "for (int i = x[0];\ni < x[h[i]]; i++) for (int j = 0; j < n; j++) a[j] += i;".into(),
            "the loop's test `i < x[h[i]]` depends on `x[h[i]]`, which is read from memory (loop.c:3)",
        ),
        (
            "for (int half = 1; half < n; half *= 2) for (int j = 0; j < n; j++) a[j] += half;".into(),
            "the loop's test `half < n` depends on `half`, which does not change by a fixed step (loop.c:3)",
        ),
    ] {
        let nest = first_nest(&function(&body), "");
        assert_eq!((nest["reason"].as_str(), nest["hint"].as_str()), (Some(reason), None), "{body}");
    }
}

#[test]
fn following_a_hint_gets_the_nest_optimised() {
    let inner = "for (int j = 0; j < n; j++) a[i * n + j] += j;";
    let counted = "for (int i = 0; i < n; i++)";
    for (body, hint, mended) in [
        (format!("{ROWS} a[j] += weigh(i); }} double unused(double y) {{ return y;"), "define it in this file", format!("{ROWS} a[j] += weigh(i); }} double weigh(double y) {{ return y;")),
        (
            format!("{counted} {{ if (b[i] < 0) break; {inner} }}"),
            "find where it ends",
            format!("for (int i = 0, end = ({{ int k = 0; while (k < n && b[k] >= 0) k++; k; }}); i < end; i++) {inner}"),
        ),
        (
            format!("{counted} {{ {inner} h[x[i]]++; }}"),
            "into a loop of its own",
            format!("{counted} {inner} {counted} h[x[i]]++;"),
        ),
        (
            format!("{counted} for (int p = 0; p < n; p++) a[(i + p) % w] += p;"),
            "one loop for the quotient",
            format!("{counted} for (int q = 0; q < n / w; q++) for (int r = 0; r < w; r++) a[r] += q * w + r - i;"),
        ),
        (
            "for (int i = 1; i <= n; i += step + w) for (int j = 0; j < i; j++) a[j] += j;".into(),
            "count the iterations",
            "for (int k = 0; k <= (n - 1) / (step + w); k++) for (int j = 0; j < n; j++) if (j <= k * (step + w)) a[j] += j;".into(),
        ),
        (
            format!("{ROWS} x[j] = h[x[j] & 7];"),
            "`restrict`",
            format!("}} void g(int n, int *restrict x, int *restrict h) {{ {ROWS} x[j] = h[x[j] & 7];"),
        ),
    ] {
        let nest = first_nest(&function(&body), "");
        assert!(nest["hint"].as_str().is_some_and(|own| own.contains(hint)), "{body}: {nest}");
        let folder = Folder::with("loop.c", function(&mended));
        folder.ok("polyopt loop.c --force --report report.json");
        assert!(folder.nests().iter().any(|nest| nest["status"] == "optimized" && nest["depth"].as_u64() >= Some(2)), "{mended}");
    }
}

#[test]
fn an_expectation_is_no_obstacle() {
    let nest = first_nest(&function(&format!("{ROWS} if (__builtin_expect(j > i, 1)) a[j] += i;")), "");
    assert_eq!(nest["status"], "optimized", "{nest}");
}

#[test]
fn a_function_that_is_defined_gets_no_hint_to_define_it() {
    let source = function(&format!(
        "{ROWS} a[j] += weigh(i); }} double weigh(double y) {{ return y > 1 ? weigh(y - 1) * weigh(y - 2) : y;"
    ));
    let nest = first_nest(&source, "");
    assert!(
        nest["reason"].as_str().unwrap().starts_with("`weigh` is defined here") && nest["hint"].is_null(),
        "{nest}"
    );
}

const MATRIX: &str = "struct Matrix { int rows; double *data; void square(Matrix &out) const; };
void Matrix::square(Matrix &out) const {
  for (int row = 0; row < rows; row++) for (int column = 0; column < rows; column++) for (int term = 0; term < rows; term++)
    out.data[row * rows + column] += data[row * rows + term] * data[term * rows + column];
}";

#[test]
fn names_are_the_sources() {
    let folder = Folder::with("m.cpp", MATRIX);
    let said = folder.ok("polyopt m.cpp --function square").stderr;
    assert!(
        said.starts_with("m.cpp:3  Matrix::square  optimised: ") && said.contains("; runs from about rows = "),
        "{said}"
    );
    let text = folder.ok("polyopt explain m.cpp").stdout;
    assert!(text.contains("reads   data[row][term], data[term][column], out_data[row][column]"), "{text}");
    if has("flang", "flang-22 --version") {
        folder.write("p.f90", "subroutine scale(n, grid)\nreal(8) :: grid(n, n)\ndo line = 1, n\ndo k = 1, n\ngrid(line, k) = 2\nend do\nend do\nend");
        let text = folder.ok("polyopt explain p.f90 --function scale").stdout;
        assert!(
            text.contains("p.f90:3  scale")
                && text.contains("S0[line, k]")
                && text.contains("< n")
                && !text.contains("arg"),
            "{text}"
        );
    }
}

#[test]
fn facts_may_still_use_the_names_of_the_ir() {
    let folder = program(PRODUCT);
    folder.ok("clang-22 -O1 -g -S -emit-llvm kernel.c");
    for name in ["n", "arg0"] {
        assert!(
            folder
                .ok(&format!("polyopt explain kernel.ll --assume '{name} >= 64'"))
                .stdout
                .contains(&format!("- {name} >= 64"))
        );
    }
}

#[test]
fn nests_without_lines_are_numbered_and_single_loops_go_unmentioned() {
    let folder = program(&format!("int puts(const char *); {PRODUCT} FOR(i, 0, n) puts(\"\"); {PRODUCT}"));
    let said = folder.ok("clang-22 -O1 -S -emit-llvm kernel.c && polyopt kernel.ll --force -o out.ll").stderr;
    let titles = Vec::from_iter(said.lines().filter_map(|line| line.split("  ").next()));
    assert_eq!(titles, ["kernel, nest 1", "kernel, nest 3", "wrote out.ll"], "{said}");
}

#[test]
fn a_profile_says_what_ran_and_why_and_what_was_left_alone() {
    let source = "#include <stdlib.h>
        double a[200][200], b[200][200], c[200][200];
        __attribute__((noinline)) void product(int n, double x[][200], double y[][200], double z[][200]) {
          for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) z[i][j] += x[i][k] * y[k][j];
        }
        int main(void) {
          for (int i = 0; i < 200; i++) for (int j = 0; j < 200; j++) a[i][j] = rand();
          product(200, a, b, c); product(200, a, b, c); product(200, a, b, a); product(2, a, b, c);
        }";
    let folder = Folder::with("p.c", source);
    for build in ["polyopt p.c --profile --emit exe -o p", "polyopt cc -O2 --polyopt-profile p.c -o p"] {
        folder.ok(build);
        let table = folder.ok("./p").stderr;
        let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
        let has_row = |part: &str| assert!(rows.iter().any(|row| row.contains(part)), "no {part:?} in\n{table}");
        has_row(" 4 p.c:4 product optimised: ");
        has_row("2 ran: cpu");
        has_row("2 ran: original");
        has_row("1 passed over: it is not so that z and x are apart");
        has_row("1 passed over: the original is expected to be as fast at these sizes; new code runs from about n = ");
        has_row(" 1 p.c:7 main left alone: the call to `rand` may have side effects (p.c:7)");
    }
}
