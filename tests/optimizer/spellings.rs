//! Loops as real programs write them, where `tests/random` cannot: in C++, with OpenMP, and in the everyday suite.

use crate::support::{Finished, Folder};

/// Builds a file with clang and with polyopt, and compares what they print.
#[track_caller]
fn same_output(folder: &Folder, file: &str, flags: &str, environment: &str) -> Finished {
    let (clang, stand_in) = if file.ends_with(".cpp") { ("clang++-22", "c++") } else { ("clang-22", "cc") };
    folder.ok(&format!("test -e original || {clang} -O2 -march=native {flags} {file} -o original -lm"));
    folder
        .ok(&format!("test -e new || polyopt {stand_in} --polyopt-trace -O2 -march=native {flags} {file} -o new -lm"));
    let [expected, actual] = ["original", "new"].map(|name| folder.ok(&format!("{environment} ./{name}")));
    let results =
        |run: &Finished| Vec::from_iter(run.stdout.lines().filter(|line| !line.contains(" took ")).map(String::from));
    assert!(!results(&expected).is_empty() && results(&actual) == results(&expected), "{file}: {}", actual.stderr);
    actual
}

fn ran_new_code(run: &Finished) -> bool {
    run.stderr.lines().any(|line| line.ends_with(": cpu"))
}

#[test]
fn every_program_of_the_everyday_suite_runs_new_code() {
    let suite = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/polybench/everyday")).unwrap();
    let paths = suite
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|own| own == "c" || own == "cpp"));
    for path in paths {
        let file = path.to_str().unwrap();
        let run = same_output(&Folder::new(), file, "-DMEDIUM_DATASET", "");
        assert!(ran_new_code(&run), "{file}: {}", run.stderr);
    }
}

#[test]
fn a_throw_finds_memory_as_the_original_leaves_it() {
    let source = r#"
        #include <cstdio>
        #include <stdexcept>
        #include <vector>
        using Table = std::vector<std::vector<int>>;
        extern "C" __attribute__((noinline)) void kernel(const Table &a, const Table &b, Table &c, size_t n) {
            for (size_t i = 0; i < n; i++)
                for (size_t j = 0; j < n; j++)
                    for (size_t k = 0; k < n; k++) c.at(i).at(j) += a.at(i).at(k) * b.at(k).at(j);
        }
        int main() {
            for (int call = 0; call < 6; call++) {
                size_t n = 150;
                Table a(n, std::vector<int>(n, 3)), b(n, std::vector<int>(n, call)), c = a;
                if (call == 1) a[0].clear();
                if (call == 2) b[70].pop_back();
                if (call == 3) c.back().pop_back();
                if (call == 4) c.pop_back();
                try { kernel(a, call == 5 ? c : b, c, n); } catch (std::out_of_range &) { puts("thrown"); }
                unsigned long hash = 0;
                for (auto &row : c) for (int x : row) hash = hash * 31 + x;
                printf("%lx\n", hash);
            }
        }"#;
    let run = same_output(&Folder::with("main.cpp", source), "main.cpp", "-fwrapv", "");
    assert_eq!(run.stdout.matches("thrown").count(), 4);
    assert_eq!(run.versions("kernel"), ["cpu", "original", "original", "original", "original", "original"]);
}

#[test]
fn collapsed_openmp_loops_run_new_code_on_the_programs_own_threads() {
    let source = r#"
        #include <stdio.h>
        __attribute__((noinline)) void kernel(int p, int n, int m, const float *a, const float *b, float *c) {
        #pragma omp parallel for CLAUSES
            for (int h = 0; h < p; h++)
                for (int i = 0; i < n; i++)
                    for (int j = 0; j < m; j++) {
                        float sum = 0;
                        for (int k = 0; k < m; k++) sum += a[(h * n + i) * m + k] * b[j * m + k];
                        c[(h * n + i) * m + j] += sum;
                    }
        }
        float a[1 << 17], b[1 << 17], c[1 << 17];
        int main(void) {
            volatile int p = 5, n = 101, m = 173;
            for (int at = 0; at < 1 << 17; at++) a[at] = at % 97 / 7.0f, b[at] = at % 89 / 3.0f;
            kernel(p, n, m, a, b, c), kernel(p, n, m - 173, a, b, c), kernel(p, n - 100, m - 172, a, b, c);
            for (int at = 0; at < 1 << 17; at++) printf("%a\n", c[at]);
        }"#;
    for (clauses, flags) in [("collapse(2)", "-g"), ("collapse(3)", ""), ("collapse(3) schedule(dynamic, 20000)", "")] {
        let folder = Folder::with("main.c", source.replace("CLAUSES", clauses));
        for threads in 1..=3 {
            let run =
                same_output(&folder, "main.c", &format!("-fopenmp {flags}"), &format!("OMP_NUM_THREADS={threads}"));
            assert!(ran_new_code(&run), "{clauses}: {}", run.stderr);
        }
        assert!(!folder.ok("nm new").stdout.contains("polyopt_v2_run_tasks"));
    }
}

#[test]
fn a_schedule_for_the_loops_inside_a_larger_region_still_fits() {
    let inner = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) b[i * n + j] = a[j * n + i];";
    let source = |exchange: &str| {
        format!(
            "void other(void); void kernel(int n, double *a, double *b) {{ for (int t = 0; t < n; t++) {{ {inner} double *c = a; a = b; b = c; {exchange} }} }}"
        )
    };
    let folder = Folder::with("apart.c", source("other();"));
    folder.write("whole.c", source(""));
    folder.ok(
        "polyopt apart.c --emit schedule -o saved/ && polyopt whole.c --import saved --emit loops --report report.json",
    );
    assert!(folder.nests().iter().any(|nest| nest["depth"] == 2 && nest["changes"][0] == "the given schedule"));
    folder.ok("polyopt whole.c --force --emit loops --report report.json");
    assert_eq!(folder.nests()[0]["depth"], 3);
}
