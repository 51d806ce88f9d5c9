//! The built-in kernels meet a compiler, and the machine, as PolyBench's own files do.

use crate::made_up::Run;
use crate::sandbox::{Sandbox, assert_contains, column, kernel_names, kernel_source, replacing_tool};
use std::process::Command;

/// The names of a kernel's parameters that are not arrays.
fn scalars(source: &str) -> Vec<&str> {
    let parameters = source.split_once("void kernel_").unwrap().1.split_once('(').unwrap().1;
    let mut scalars: Vec<&str> = parameters.split_once('[').unwrap().0.split(", ").collect();
    scalars.pop();
    scalars.iter().map(|parameter| parameter.split_whitespace().last().unwrap()).collect()
}

/// doitgen is external, as in PolyBench, so it depends on its size.
#[test]
fn a_compiler_sees_every_size_and_scalar_as_a_constant() {
    let sandbox = Sandbox::new();
    for name in kernel_names().into_iter().filter(|name| name != "doitgen") {
        let source = kernel_source(&name);
        let test = |scalar: &str| format!("if (!__builtin_constant_p({scalar})) __builtin_trap();");
        let tests: String = scalars(&source).into_iter().map(test).collect();
        assert!(!tests.is_empty());
        sandbox.write(&format!("probe/{name}.c"), source.replace("#pragma scop", &tests));
    }
    sandbox.write("tools.toml", replacing_tool("probe").replace("gcc", "gcc -O2"));
    let rows = sandbox.bench("--runs 1 --tools-file tools.toml --tools probe", 0);
    assert_eq!(rows.iter().filter(|row| row["status"] == "ok").count(), 29);
}

#[test]
fn scratch_arrays_are_first_touched_by_the_kernel() {
    let sandbox = Sandbox::new();
    let probe = r#"unsigned char in, scratch; mincore(imgIn, 1, &in); mincore(causal, 1, &scratch);
                   FILE *log = fopen("LOG", "a"); fprintf(log, "%d %d\n", in & 1, scratch & 1); fclose(log);"#;
    let probe = probe.replace("LOG", sandbox.path("log").to_str().unwrap());
    let source = kernel_source("deriche").replace("#pragma scop", &probe);
    sandbox.write("probe/deriche.c", format!("#include <stdio.h>\n#include <sys/mman.h>\n{source}"));
    sandbox.write("tools.toml", replacing_tool("probe"));
    sandbox.bench("deriche --runs 2 --tools-file tools.toml --tools probe", 0);
    // The second run is the check on irregular inputs, which fills all arrays.
    assert_eq!(sandbox.read("log"), "1 0\n1 1\n1 0\n");
}

#[test]
fn a_tools_own_kernel_needs_no_caller() {
    let sandbox = Sandbox::new();
    let source = kernel_source("gemm");
    let alone = source.split_once("void call_with_constants").unwrap().0.replace("static ", "");
    sandbox.write("alone/gemm.c", &alone);
    sandbox.write("misnamed/gemm.c", alone.replace("kernel_gemm", "gemm"));
    sandbox.write("tools.toml", replacing_tool("alone") + &replacing_tool("misnamed"));
    let rows = sandbox.bench("gemm --runs 1 --tools-file tools.toml --tools alone,misnamed", 4);
    assert_eq!(column(&rows, "status"), ["ok", "crashed"]);
    assert_contains(column(&rows, "message")[1], "does not define kernel_gemm");
}

#[test]
fn a_kernel_builds_and_runs_by_hand() {
    let sandbox = Sandbox::new();
    let script = r#"gcc -DN=20 kernels/lu.c setups/lu.c driver/main.c driver/arrays.c driver/dump.c driver/memory.c \
                    -lm -o "$0" && "$0" irregular - N=20"#;
    let mut shell = Command::new("sh");
    let output = shell.args(["-c", script]).arg(sandbox.path("lu")).current_dir(env!("CARGO_MANIFEST_DIR")).output();
    assert_contains(&String::from_utf8(output.unwrap().stdout).unwrap(), r#""overrun": """#);
}

#[test]
fn a_run_of_the_first_kernels_shows_as_such_and_is_not_resumed() {
    let sandbox = Sandbox::new();
    sandbox.bench("atax --runs 1 --tools clang", 0);
    let mut old = sandbox.results();
    old["settings"].as_object_mut().unwrap().remove("kernel_revision").unwrap();
    Run(old).save(&sandbox, "old.json");
    assert_contains(&sandbox.run("compare old.json run.json").stdout, "then kernel revision 2");
    assert_contains(&sandbox.run("bench --resume --out old.json").stderr, "the kernels have changed");
}
