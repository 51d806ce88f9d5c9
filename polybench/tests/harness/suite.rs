//! `--suite`, on small suites in PolyBench's layout and in others.

use crate::sandbox::{Sandbox, assert_contains, column};
use std::os::unix::fs::symlink;

pub const HEADER: &str = "#if !defined(N) && !defined(M)\r\n#  ifdef MINI_DATASET\r\n#   define N 3\r\n#   define M 7\r\n\
                      #  endif\r\n#endif\r\n";

pub const TIMER: &str = "#include <stdio.h>\nvoid polybench_timer_print(void) { puts(\"0.250000\"); }\n";

pub const PROGRAM: &str = r#"
#include <stdio.h>
#include "thirds.h"
#ifndef ERROR
#define ERROR 0
#endif
void polybench_timer_print(void);
int main(void) {
    polybench_timer_print();
    fprintf(stderr, "polyopt: main: cpu\nbegin dump: A\n");
    for (int i = 0; i < N; i++)
        fprintf(stderr, "%0.2lf ", M + i / 3.0 + ERROR);
    fprintf(stderr, "\nend   dump: A\n");
}
"#;

#[test]
fn the_everyday_suite_is_built_in() {
    let rows = Sandbox::new()
        .bench("torus inner-products --suite everyday --dataset mini --runs 2 --tools clang,gcc --no-fma", 0);
    assert_eq!(column(&rows, "status"), ["ok"; 4]);
    assert!(rows.iter().all(|row| row["unchecked"] != true && row["seconds"].as_array().unwrap().len() == 2));
}

#[test]
fn an_outside_suite_is_checked_to_the_last_digit() {
    let sandbox = Sandbox::new();
    sandbox.write("own/utilities/polybench.c", TIMER);
    sandbox.write("own/misc/thirds/thirds.c", PROGRAM);
    sandbox.write("own/misc/thirds/thirds.h", HEADER);
    sandbox.write(
        "own/misc/silent/silent.c",
        "void polybench_timer_print(void);\nint main(void) { polybench_timer_print(); }\n",
    );
    let tool = |name, flag| format!("[{name}]\ncompile = 'gcc {flag} {{flags}} -c {{source}} -o {{object}}'\n");
    sandbox.write("tools.toml", tool("traced", "-DARGUMENT=--trace") + &tool("off", "-DERROR=1e-6"));

    let rows = sandbox.bench("--suite own --size N=2 --runs 3 --tools-file tools.toml --tools traced,off --dumps d", 4);
    assert_eq!(column(&rows, "kernel"), ["silent", "silent", "thirds", "thirds"]);
    assert_eq!(column(&rows, "status"), ["ok", "ok", "ok", "mismatch"]);
    assert_eq!(rows.iter().map(|row| row["unchecked"] == true).collect::<Vec<_>>(), [true, true, false, false]);
    assert!(rows[0]["dump_check"].is_null() && rows[0]["bits_check"].is_null());
    assert_contains(rows[0]["warnings"][0].as_str().unwrap(), "unchecked: the program prints no results");
    assert_eq!(rows[2]["seconds"], serde_json::json!([0.25, 0.25, 0.25]));
    assert_eq!(rows[2]["ran"], serde_json::json!(["cpu"]));
    assert_eq!(sandbox.read("d/traced/thirds.dump"), "begin dump: A\n7.00 7.33 \nend   dump: A\n");
    assert_contains(column(&rows, "message")[3], "A[0]: expected 7.0, found 7.000001; 2 of 2 values differ");
}

#[test]
fn other_layouts_are_found_and_skipped_files_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("own/polybench.c", TIMER);
    for kernel in ["ab/thirds_a", "ab/thirds_b", "nn/CNN/cnn", "nn/CNN/cnn.orig", "nn/maxPooling/maxpool"] {
        sandbox.write(&format!("own/{kernel}.c"), PROGRAM);
        sandbox.write(&format!("own/{}/thirds.h", kernel.rsplit_once('/').unwrap().0), HEADER);
    }
    sandbox.write("own/ab/helper.c", b"// main() is elsewhere, caf\xe9\nint helper;\n");
    let outcome = sandbox.run("bench --suite own --dataset mini --runs 1 --tools gcc --out run.json");
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    let rows = sandbox.rows();
    assert_eq!(column(&rows, "kernel"), ["thirds_a", "thirds_b", "cnn", "maxpool"]);
    assert!(rows.iter().all(|row| row["sizes"] == serde_json::json!({"N": 3, "M": 7})));
    assert_contains(&outcome.stderr, "skipped ab/helper.c: it has no `main`");
    assert_contains(&outcome.stderr, "skipped nn/CNN/cnn.orig.c: its folder's kernel is cnn.c");
}

#[test]
fn values_without_the_marks_of_a_dump_are_checked_too() {
    let sandbox = Sandbox::new();
    sandbox.write("own/Utilities/polybench.c", TIMER);
    sandbox.write("own/bare.c", PROGRAM.replace("begin dump: A", "").replace("end   dump: A", ""));
    sandbox.write("own/thirds.h", HEADER);
    sandbox.write("tools.toml", "[off]\ncompile = 'gcc -DERROR=1e-6 {flags} -c {source} -o {object}'\n");
    let rows = sandbox.bench("--suite own --runs 1 --tools-file tools.toml --tools gcc,off", 4);
    assert_eq!(rows[0]["bits_check"]["result"], "identical");
    assert_contains(column(&rows, "message")[1], "of stderr: expected `7`, found `7.00000");
}

#[test]
fn min_and_max_are_supplied_only_where_a_kernel_lacks_them() {
    let sandbox = Sandbox::new();
    let program = PROGRAM.replace("M + i / 3.0", "min(i, 1) + max(i, 1) / 8.0");
    sandbox.write("own/polybench.c", TIMER);
    sandbox.write("own/thirds.h", HEADER);
    sandbox.write("own/lacks.c", &program);
    sandbox.write("own/has.c", format!("static int min(int a, int b) {{ return 5; }}\n{program}"));
    sandbox.bench("--suite own --runs 1 --tools clang --dumps d", 0);
    assert_contains(&sandbox.read("d/clang/lacks.dump"), "0.12 1.12 1.25");
    assert_contains(&sandbox.read("d/clang/has.dump"), "5.12 5.12 5.25");
}

#[test]
fn a_used_checkout_with_broken_links_and_programs_of_other_kinds_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("own/utilities/polybench.c", TIMER);
    sandbox.write("own/thirds/thirds.c", PROGRAM);
    sandbox.write("own/thirds/thirds.h", HEADER);
    sandbox.write("own/build/CMakeFiles/CMakeCCompilerId.c", "int main(void) { return 1; }");
    symlink("nowhere", sandbox.path("own/broken")).unwrap();
    symlink("..", sandbox.path("own/thirds/up")).unwrap();
    for (name, result) in [("first", 1), ("second", 2)] {
        let main = "#include <stdio.h>\nint part(void);\nint main(void) { printf(\"%d\", part()); }";
        sandbox.write(&format!("own/{name}/main.c"), main);
        sandbox.write(&format!("own/{name}/{name}.c"), format!("int part(void) {{ return {result}; }}"));
    }
    let outcome = sandbox.run("bench --suite own --dataset mini --runs 1 --tools gcc --out run.json --dumps d");
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    assert_eq!(column(&sandbox.rows(), "kernel"), ["first", "second", "thirds"]);
    assert_eq!(sandbox.read("d/gcc/second.dump"), "2\n");
    assert_contains(&outcome.stderr, "skipped broken: No such file");
    assert_contains(&outcome.stderr, "skipped thirds/up: it links to a folder above it");
    assert_eq!(outcome.stderr.matches("skipped").count(), 2);
}
