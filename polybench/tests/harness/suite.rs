//! `--suite`, on a small suite in PolyBench's layout.

use crate::sandbox::{Sandbox, assert_contains, column};

const HEADER: &str = "#if !defined(N) && !defined(M)\r\n#  ifdef MINI_DATASET\r\n#   define N 3\r\n#   define M 7\r\n\
                      #  endif\r\n#endif\r\n";

const PROGRAM: &str = r#"
#include <stdio.h>
#include "thirds.h"
#ifndef ERROR
#define ERROR 0
#endif
void print_time(void);
int main(void) {
    print_time();
    fprintf(stderr, "polyopt: main: cpu\nbegin dump: A\n");
    for (int i = 0; i < N; i++)
        fprintf(stderr, "%0.2lf ", M + i / 3.0 + ERROR);
    fprintf(stderr, "\nend   dump: A\n");
}
"#;

#[test]
fn an_outside_suite_is_checked_to_the_last_digit() {
    let sandbox = Sandbox::new();
    sandbox.write("own/utilities/polybench.c", "#include <stdio.h>\nvoid print_time(void) { puts(\"0.250000\"); }\n");
    sandbox.write("own/misc/thirds/thirds.c", PROGRAM);
    sandbox.write("own/misc/thirds/thirds.h", HEADER);
    sandbox.write("own/misc/silent/silent.c", "void print_time(void);\nint main(void) { print_time(); }\n");
    let tool = |name, flag| format!("[{name}]\ncompile = 'gcc {flag} {{flags}} -c {{source}} -o {{object}}'\n");
    sandbox.write("tools.toml", tool("traced", "-DARGUMENT=--trace") + &tool("off", "-DERROR=1e-6"));

    let rows = sandbox.bench("--suite own --size N=2 --runs 3 --tools-file tools.toml --tools traced,off --dumps d", 4);
    assert_eq!(column(&rows, "kernel"), ["silent", "silent", "thirds", "thirds"]);
    assert_eq!(column(&rows, "status"), ["mismatch", "mismatch", "ok", "mismatch"]);
    assert_contains(column(&rows, "message")[0], "there is no `begin dump:` line");
    assert_eq!(rows[2]["seconds"], serde_json::json!([0.25, 0.25, 0.25]));
    assert_eq!(rows[2]["ran"], serde_json::json!(["cpu"]));
    assert_eq!(sandbox.read("d/traced/thirds.dump"), "begin dump: A\n7.00 7.33 \nend   dump: A\n");
    assert_contains(column(&rows, "message")[3], "A[0]: expected 7.0, found 7.000001; 2 of 2 values differ");
}
