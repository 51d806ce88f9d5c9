//! An exported folder is measured without compilers, and the reference's digests are paid for once.

use crate::sandbox::{Outcome, Sandbox, assert_contains, column, kernel_source, replacing_tool};
use serde_json::{Value, json};
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

/// Has the tools `exact`, `rounded` and `wrong`, for gemm and mvt.
fn sandbox_with_tools() -> Sandbox {
    let sandbox = Sandbox::new();
    for kernel in ["gemm", "mvt"] {
        let source = kernel_source(kernel);
        sandbox.write(&format!("exact/{kernel}.c"), &source);
        sandbox.write(&format!("wrong/{kernel}.c"), source.replace("#pragma scop", "return;"));
        let rounded = source.replace("alpha * A[i][k] * B[k][j]", "alpha * (A[i][k] * B[k][j])");
        sandbox.write(&format!("rounded/{kernel}.c"), rounded);
    }
    let identical = |name| replacing_tool(name) + "identical = true\n";
    sandbox.write("tools.toml", identical("exact") + &identical("wrong") + &replacing_tool("rounded"));
    sandbox
}

fn export(sandbox: &Sandbox, arguments: &str) {
    let outcome = sandbox.run(&format!("bench --dataset mini --tools-file tools.toml --export node {arguments}"));
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
}

/// Runs the folder's script with no compiler on PATH.
fn run_on_node(sandbox: &Sandbox, folder: &str, arguments: &str) -> Outcome {
    if fs::create_dir(sandbox.path("bin")).is_ok() {
        for name in ["dirname", "rm"] {
            symlink(which::which(name).unwrap(), sandbox.path("bin").join(name)).unwrap();
        }
    }
    let mut command = Command::new(sandbox.path(folder).join("run"));
    command.args(arguments.split_whitespace()).current_dir(sandbox.path(""));
    Outcome::of(command.env_clear().env("PATH", sandbox.path("bin")).env("TMPDIR", sandbox.path("tmp")))
}

#[test]
fn a_moved_export_yields_an_ordinary_results_file() {
    let sandbox = sandbox_with_tools();
    export(&sandbox, "gemm mvt --no-fma --runs 2 --commit abc --size N=9 --tools exact,rounded,wrong");
    fs::rename(sandbox.path("node"), sandbox.path("far away")).unwrap();
    let run = |arguments| run_on_node(&sandbox, "far away", arguments);

    let outcome = run("--out run.json");
    assert_eq!(outcome.code, Some(4), "{}", outcome.stderr);
    assert_contains(&outcome.stdout, "geometric mean");
    let rows = sandbox.rows();
    assert_eq!(column(&rows, "status"), ["ok", "ok", "mismatch", "ok", "ok", "mismatch"]);
    assert_eq!((&rows[0]["sizes"], rows[0]["seconds"].as_array().unwrap().len()), (&json!({"N": 9}), 2));
    assert_eq!(rows[3]["bits_check"]["result"], "identical");
    assert_eq!(rows[4]["bits_check"]["result"], "within-tolerance");
    assert_contains(column(&rows, "message")[5], "C[0][0]: expected ");
    assert_eq!(sandbox.results()["commit"], "abc");
    if cfg!(target_arch = "x86_64") {
        assert_eq!(sandbox.results()["settings"]["cpu"], "x86-64-v3");
    }

    assert_eq!(run("gemm --tools clang,exact --runs 1 --out run.json").code, Some(0));
    let chosen = |row: &Value| json!([row["kernel"], row["tool"], row["seconds"].as_array().unwrap().len()]);
    assert_eq!(
        sandbox.rows().iter().map(chosen).collect::<Value>(),
        json!([["gemm", "clang", 1], ["gemm", "exact", 1]])
    );
    assert_eq!(run("--resume --out run.json").code, Some(0));
    assert!(run("mvt --tools exact --list").stdout.ends_with("far away/programs/exact/mvt\" stock - N=9\n"));

    for (arguments, expected) in [
        ("lu", "there is no exported kernel `lu`"),
        ("--tools gcc", "there is no exported tool `gcc`"),
        ("--tools exact@2", "`exact@2` was not exported"),
        ("--dataset small", "exported with another choice of dataset"),
    ] {
        let outcome = run(arguments);
        assert_contains(&outcome.stderr, expected);
        assert_eq!(outcome.code, Some(2));
    }
}

#[test]
fn digests_serve_a_later_export_only_if_its_reference_is_the_same() {
    let sandbox = sandbox_with_tools();
    let digests_for = |arguments: &str| {
        export(&sandbox, &format!("mvt --tools exact {arguments}"));
        run_on_node(&sandbox, "node", "--references-only --references kept.json").stderr
    };
    assert_contains(&digests_for(""), "0 found in kept.json, 2 to compute");
    assert_contains(&digests_for("gemm"), "2 found in kept.json, 2 to compute");
    for change in ["--no-fma", "--size N=9", "--type float"] {
        assert_contains(&digests_for(change), "0 found in kept.json, 2 to compute");
    }
    assert!(!sandbox.path("results").exists());
}

#[test]
fn a_slow_reference_does_not_run_again() {
    let sandbox = sandbox_with_tools();
    export(&sandbox, "gemm --no-fma --runs 1 --tools rounded,wrong,exact");
    assert_eq!(run_on_node(&sandbox, "node", "--references-only").code, Some(0));
    let mut references: Value = serde_json::from_str(&sandbox.read("node/references.json")).unwrap();
    references["digests"].as_object_mut().unwrap().values_mut().for_each(|known| known["seconds"] = json!(100));
    sandbox.write("node/references.json", references.to_string());
    fs::set_permissions(sandbox.path("node/programs/clang/gemm"), Permissions::from_mode(0o644)).unwrap();

    run_on_node(&sandbox, "node", "--out run.json");
    assert_eq!(column(&sandbox.rows(), "status"), ["ok", "mismatch", "ok"]);
    assert_contains(column(&sandbox.rows(), "message")[1], "the digest differs from that of the reference");
    // Without `exact`, only the reference can supply the arrays for a check within tolerance.
    run_on_node(&sandbox, "node", "--out run.json --tools rounded,wrong");
    assert_contains(column(&sandbox.rows(), "message")[0], "did not start");
}

#[test]
fn files_that_are_something_else_are_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("mine/run", "my script");
    assert_contains(&sandbox.run("bench mvt --tools clang --export mine").stderr, "its `run` would be replaced");
    assert_contains(&sandbox.run("bench --from mine").stderr, "mine has no manifest.json");
    assert_contains(
        &sandbox.run("bench mvt --tools gcc --references mine/run").stderr,
        "not a file of reference digests",
    );
    assert_eq!(sandbox.read("mine/run"), "my script");
    sandbox.write("mine/manifest.json", r#"{"schema": 2}"#);
    assert_contains(&sandbox.run("bench --from mine").stderr, "not a manifest of schema 1");
}
