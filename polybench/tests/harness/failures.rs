//! What goes wrong with one tool is one row, and tools get what they ask for.

use crate::sandbox::{Sandbox, assert_contains, column, kernel_source, replacing_tool};
use serde_json::json;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

#[test]
fn crashes_hangs_and_build_errors_are_rows() {
    let sandbox = Sandbox::new();
    let mut tools = "[absent]\ncompile = 'no-such-cc {flags} {source} {object}'\ninstall = 'ask for it'\n".to_owned();
    for (tool, statement) in
        [("crash", "__builtin_trap();"), ("quit", "__builtin_exit(0);"), ("hang", "for (;;);"), ("typo", "oops;")]
    {
        sandbox.write(&format!("{tool}/atax.c"), kernel_source("atax").replace("#pragma scop", statement));
        tools += &replacing_tool(tool);
    }
    sandbox.write("tools.toml", tools);
    let rows = sandbox.bench("atax --timeout 5 --tools-file tools.toml --tools crash,quit,hang,typo,absent,clang", 4);
    assert_eq!(column(&rows, "status"), ["crashed", "crashed", "timeout", "build-failed", "unavailable", "ok"]);
    let messages = column(&rows, "message");
    assert_contains(messages[0], "signal");
    assert_contains(messages[3], "\ntypo/atax.c:");
    assert_eq!(messages[4], "`no-such-cc` was not found; to get it: ask for it");
    assert!(!sandbox.read("run.json").contains("a folder's name"));
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
}

/// Stands in for polyopt. Its kernel traces itself, and calls the run parallel if it was built and started as such.
const STAND_IN: &str = r#"#!/bin/sh
case $1 in --version) echo 'polyopt 9.9'; exit ;; --help) echo '--emit --gpu'; exit ;; esac
source=$1 object=$5 built=parallel
shift 6
for flag do
  shift
  case $flag in --no-parallel) built=serial ;; -[ID]*) set -- "$@" "$flag" ;; esac
done
trace='fprintf(stderr, "polyopt: note: no device\\npolyopt: f: '$built'-%s\\n", getenv("OMP_NUM_THREADS"));'
sed "s/#pragma scop/$trace/" "$source" | gcc -include stdio.h -include stdlib.h "$@" -x c -c - -o "$object"
"#;

#[test]
fn polyopt_rows_say_what_ran() {
    let sandbox = Sandbox::new();
    sandbox.write("stand-in", STAND_IN);
    fs::set_permissions(sandbox.path("stand-in"), Permissions::from_mode(0o755)).unwrap();
    let tools = "gcc,polyopt,polyopt@3,polyopt-cuda,polyopt-fast";
    let rows = sandbox.bench(&format!("mvt --no-fma --runs 2 --polyopt ./stand-in --threads 1,2 --tools {tools}"), 0);
    let found: Vec<_> =
        rows.iter().map(|row| json!([row["tool"], row["threads"], row["status"], row["ran"]])).collect();
    let expected = [
        json!(["gcc", 1, "ok", null]),
        json!(["polyopt", 1, "ok", ["serial-1"]]),
        json!(["polyopt", 2, "ok", ["parallel-2"]]),
        json!(["polyopt", 3, "ok", ["parallel-3"]]),
        json!(["polyopt-cuda", 1, "ok", ["serial-1"]]),
        json!(["polyopt-fast", 1, "unavailable", []]),
        json!(["polyopt-fast", 2, "unavailable", []]),
    ];
    assert_eq!(found, expected);
    assert_eq!(rows[4]["warnings"], json!(["nothing ran on cuda, so the time is the CPU's; no device"]));
    assert_eq!(sandbox.results()["tools"]["polyopt"]["version"], "polyopt 9.9");
}

#[test]
fn a_tool_with_both_prototypes_gets_one_that_works() {
    for (bad, directive, good) in [("c99", "ifdef", "fixed"), ("fixed", "ifndef", "c99")] {
        let sandbox = Sandbox::new();
        let trap = format!("#{directive} POLYBENCH_USE_C99_PROTO\n__builtin_trap();\n#endif");
        sandbox.write("picky/mvt.c", kernel_source("mvt").replace("#pragma scop", &trap));
        sandbox.write("tools.toml", replacing_tool("picky") + "prototypes = ['c99', 'fixed']");
        let arguments = "bench mvt --dataset small --out run.json --runs 1 --tools-file tools.toml --tools picky";
        assert_eq!(sandbox.run(arguments).code, Some(0));
        assert_eq!(column(&sandbox.rows(), "prototypes"), [good]);
        assert_eq!(sandbox.run(&format!("{arguments} --prototypes {bad}")).code, Some(4));
        assert_eq!(column(&sandbox.rows(), "status"), ["crashed"]);
    }
}
