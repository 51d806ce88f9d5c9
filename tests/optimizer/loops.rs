//! Loop nests that several tests use, and the way to run one with and without polyopt.

use crate::support::{Finished, Folder};

pub const LU: &str = "
    FOR(i, 0, n) {
        FOR(j, 0, i) { FOR(k, 0, j) a[i][j] -= a[i][k] * a[k][j]; a[i][j] /= a[j][j]; }
        FOR(j, i, n) FOR(k, 0, i) a[i][j] -= a[i][k] * a[k][j];
    }";
pub const PRODUCT: &str = "FOR(i, 0, n) FOR(j, 0, n) FOR(k, 0, n) c[i][j] += a[i][k] * b[k][j];";
pub const STENCIL: &str = "
    FOR(t, 0, n / 4) {
        FOR(i, 1, n - 1) FOR(j, 1, n - 1) b[i][j] = 0.2 * (a[i][j] + a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
        FOR(i, 1, n - 1) FOR(j, 1, n - 1) a[i][j] = 0.2 * (b[i][j] + b[i - 1][j] + b[i + 1][j] + b[i][j - 1] + b[i][j + 1]);
    }";
pub const TRIANGULAR_PRODUCT: &str = "FOR(i, 0, n) FOR(k, 0, n) FOR(j, 0, i + 1) c[i][j] += a[i][k] * a[j][k];";
pub const CHOLESKY: &str = "
    FOR(i, 0, n) {
        FOR(j, 0, i) { FOR(k, 0, j) a[i][j] -= a[i][k] * a[j][k]; a[i][j] /= a[j][j]; }
        FOR(k, 0, i) a[i][i] -= a[i][k] * a[i][k];
        a[i][i] = sqrt(a[i][i]);
    }";
pub const SUBSTITUTION: &str =
    "FOR(i, 0, n) { c[0][i] = b[0][i]; FOR(j, 0, i) c[0][i] -= a[i][j] * c[0][j]; c[0][i] /= a[i][i]; }";
pub const MATRIX_VECTOR_PRODUCT: &str = "FOR(i, 0, n) FOR(j, 0, n) c[0][i] += a[i][j] * b[0][j];";
pub const GAUSS_SEIDEL: &str = "
    FOR(t, 0, n / 8) FOR(i, 1, n - 1) FOR(j, 1, n - 1)
        a[i][j] = (a[i - 1][j - 1] + a[i - 1][j] + a[i][j - 1] + a[i][j] + a[i][j + 1] + a[i + 1][j + 1]) / 6;";
pub const INTERVALS: &str = "
    for (int i = n - 1; i >= 0; i--) FOR(j, i + 1, n) FOR(k, i, j) {
        double split = a[i][k] + a[k + 1][j];
        a[i][j] = split > a[i][j] ? split : a[i][j];
    }";
pub const ROW_RECURRENCE: &str = "
    FOR(i, 0, n) {
        double last = 0, before = 0;
        FOR(j, 0, n) { b[i][j] = a[i][j] + 0.5 * last - 0.25 * before; before = last; last = b[i][j]; }
    }";
pub const INTEGER_SUM: &str =
    "FOR(i, 0, n) { long sum = 0; FOR(j, 0, n) sum += (long)(1e6 * a[i][j]); c[0][i] = sum; }";

/// Unless `SIZES` is defined, the driver calls the kernel at sizes 0, 1, 31, 32, 33 and 301.
pub const CALLS: usize = 6;

pub fn source(body: &str) -> String {
    format!(
        "#include <math.h>\n#include <string.h>\nenum {{ N = 307 }};\n#define FOR(v, from, to) for (int v = from; v < to; v++)\n\
         void kernel(int n, double (*a)[N], double (*b)[N], double (*c)[N]) {{\n{body}\n}}\n"
    )
}

/// A folder with `kernel.c` and `driver.c`.
pub fn program(body: &str) -> Folder {
    let folder = Folder::with("kernel.c", source(body));
    folder.write("driver.c", include_str!("driver.c"));
    folder
}

pub struct Built(pub Folder);

impl Built {
    /// `input` is what polyopt is given, with its options; `reference` links the same kernel without polyopt.
    pub fn from(folder: Folder, input: &str, reference: &str) -> Built {
        folder.ok(&format!("clang-22 -O1 -ffp-contract=off driver.c {reference} -o original -lm"));
        folder.ok(&format!(
            "polyopt {input} driver.c --fp-contract=off --trace --report report.json --emit exe -o optimized"
        ));
        Built(folder)
    }

    pub fn of(body: &str, options: &str) -> Built {
        Built::from(program(body), &format!("kernel.c {options}"), "kernel.c")
    }

    /// Runs both programs, `command` with `{}` for the name, and compares all bits.
    #[track_caller]
    pub fn same_bits(&self, command: &str) -> Finished {
        let run = |name: &str| self.0.ok(&command.replace("{}", name));
        let (expected, actual) = (run("./original"), run("./optimized"));
        assert_eq!(expected.stdout.lines().count(), CALLS);
        assert_eq!(actual.stdout, expected.stdout, "{}", actual.stderr);
        actual
    }

    #[track_caller]
    pub fn assert_change(&self, change: &str) {
        let report = self.0.nests();
        assert!(
            report.iter().any(|nest| nest["status"] == "optimized" && nest["changes"].to_string().contains(change)),
            "{report:#?}"
        );
    }
}

/// The report names the change, the trace shows that new code ran, and the bits are the original's.
#[track_caller]
pub fn check(body: &str, options: &str, change: &str) {
    // A fixed number of threads does not depend on the machine's cores or its load.
    let threads = if options.contains("--no-parallel") || options.contains("--threads") {
        ""
    } else {
        ["--threads 2", "--threads 3", "--threads 16"][body.len() % 3]
    };
    let built = Built::of(body, &format!("--force {options} {threads}"));
    built.assert_change(change);
    for command in ["{}", "taskset 1 {}"] {
        assert_eq!(built.same_bits(command).versions("kernel"), ["cpu"; CALLS]);
    }
}
