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

/// Stands in for polyopt, and takes no option of a C compiler's but -I and -D. With --trace, its kernel calls the run
/// parallel if it was built and started as such, and spoils its result, so that it cannot pass for a timed one.
const STAND_IN: &str = r#"#!/bin/sh
case $1 in --version) echo 'polyopt 9.9'; exit ;; --help) echo '--emit --gpu'; exit ;; cc) shift; exec gcc "$@" ;; esac
source=$1 object=$5 built=parallel traces=0
shift 5
for flag do
  shift
  case $flag in --no-parallel) built=serial ;; --trace) traces=1 ;; -[ID]*) set -- "$@" "$flag" ;; -f*) exit 2 ;; esac
done
trace='fprintf(stderr, "polyopt: note: no device\\npolyopt: f: '$built'-%s\\n", getenv("OMP_NUM_THREADS")); return;'
sed "s/#pragma scop/if ($traces) { $trace }/" "$source" | gcc -include stdio.h -include stdlib.h "$@" -x c -c - -o "$object"
"#;

fn sandbox_with_stand_in() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("stand-in", STAND_IN);
    fs::set_permissions(sandbox.path("stand-in"), Permissions::from_mode(0o755)).unwrap();
    sandbox
}

#[test]
fn polyopt_rows_say_what_ran_but_are_timed_without_a_trace() {
    let sandbox = sandbox_with_stand_in();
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
fn an_export_has_the_traced_programs_too() {
    let sandbox = sandbox_with_stand_in();
    sandbox.run("bench mvt --dataset mini --no-fma --polyopt ./stand-in --tools polyopt --export x");
    assert_eq!(sandbox.bench("--from x --runs 1", 0)[0]["ran"], json!(["serial-1"]));

    fs::remove_file(sandbox.path("x/programs/polyopt/mvt.traced")).unwrap();
    let row = &sandbox.bench("--from x --runs 1", 0)[0];
    assert_eq!((&row["status"], row.get("ran")), (&json!("ok"), None));
    assert_contains(row["warnings"][0].as_str().unwrap(), "it is not known which version ran");
}

#[test]
fn no_fma_is_spelled_as_each_command_takes_it() {
    let sandbox = sandbox_with_stand_in();
    let tools = "[direct]\ncompile = '{polyopt} {source} --emit obj -o {object} {flags}'\n\
                 [wrapped]\ncompile = '{polyopt} cc -O2 -march=native {flags} -c {source} -o {object}'\nidentical = true\n";
    sandbox.write("tools.toml", tools);
    let rows =
        sandbox.bench("mvt --no-fma --runs 1 --polyopt ./stand-in --tools-file tools.toml --tools direct,wrapped", 0);
    assert_eq!(column(&rows, "status"), ["ok", "ok"]);
}

/// libgomp binds the program to one CPU as it loads, even if nothing calls it.
#[test]
fn polyopt_with_threads_keeps_its_cpus() {
    if std::thread::available_parallelism().unwrap().get() < 2 {
        return eprintln!("skipped: one CPU");
    }
    let sandbox = sandbox_with_stand_in();
    let program = r#"
        #include <stdio.h>
        int sched_getaffinity(int process, size_t bytes, void *mask), __sched_cpucount(size_t bytes, void *mask);
        int main(void) {
            long mask[16];
            sched_getaffinity(0, sizeof mask, mask);
            printf("%d\n", __sched_cpucount(sizeof mask, mask));
        }"#;
    sandbox.write("cpus.c", program);
    sandbox.run("bench cpus.c --runs 1 --polyopt ./stand-in --tools polyopt@2 --dumps kept");
    assert_eq!(sandbox.read("kept/polyopt/cpus.dump"), "2\n");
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
