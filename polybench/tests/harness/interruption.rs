//! A killed run loses nothing and leaves nothing.

use crate::sandbox::{Sandbox, assert_contains, column, kernel_source, replacing_tool};
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

fn wait_until(what: &str, condition: impl Fn() -> bool) {
    for _ in 0..3000 {
        if condition() {
            return;
        }
        thread::sleep(Duration::from_millis(20));
    }
    panic!("gave up waiting until {what}");
}

fn is_running(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_killed_run_keeps_its_rows_leaves_no_child_and_resumes() {
    let sandbox = Sandbox::new();
    let hang = format!(
        r#"fork(); FILE *pids = fopen("{}", "a"); fprintf(pids, "%d\n", getpid()); fclose(pids); sleep(120);"#,
        sandbox.path("pids").display()
    );
    let hanging = kernel_source("mvt").replace("#pragma scop", &hang);
    sandbox.write("mine/mvt.c", format!("#include <stdio.h>\n#include <unistd.h>\n{hanging}"));
    sandbox.write("mine/atax.c", kernel_source("atax"));
    sandbox.write("tools.toml", replacing_tool("mine"));
    sandbox.write("pids", "");

    let arguments = "bench atax mvt --dataset mini --runs 2 --tools-file tools.toml --tools clang,mine --out run.json";
    let mut harness = sandbox.command(arguments).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the kernel and its child hang", || sandbox.read("pids").lines().count() == 2);
    assert!(sandbox.read("pids").lines().all(is_running));
    harness.kill().unwrap();
    harness.wait().unwrap();
    wait_until("both are gone", || !sandbox.read("pids").lines().any(is_running));
    wait_until("the scratch folder is gone", || fs::read_dir(sandbox.path("tmp")).unwrap().count() == 0);
    let saved = sandbox.rows();
    assert_eq!(column(&saved, "kernel"), ["atax", "atax"]);
    assert_eq!(sandbox.results()["unfinished"], true);

    let other_options = sandbox.run("bench --resume --out run.json --runs 3");
    assert_eq!(other_options.code, Some(2));
    sandbox.write("tools.toml", replacing_tool("mine").replace("gcc", "gcc -O1"));
    assert_contains(&sandbox.run("bench --resume --out run.json").stderr, "the version or flags of mine have changed");

    sandbox.write("tools.toml", replacing_tool("mine"));
    sandbox.write("mine/mvt.c", kernel_source("mvt"));
    sandbox.write("results/earlier.json", sandbox.read("run.json"));
    assert_eq!(sandbox.run("bench --resume").code, Some(0));
    sandbox.write("run.json", sandbox.read("results/earlier.json"));
    assert_eq!(sandbox.rows()[..2], saved);
    assert_eq!(column(&sandbox.rows(), "status"), ["ok"; 4]);
    assert_eq!(sandbox.results()["unfinished"], false);
}
