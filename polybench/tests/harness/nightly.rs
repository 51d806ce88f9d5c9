//! `nightly`, with real compilers.

use crate::made_up::{Run, words};
use crate::sandbox::{Sandbox, assert_contains, kernel_source, replacing_tool};
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

/// The floor is so high that only a failure counts, however busy this machine is.
const NIGHTLY: &str = "nightly atax --dataset mini --tools-file tools.toml --tools mine --floor 1e9 --machine box";

fn with_own_tool() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("tools.toml", replacing_tool("mine"));
    sandbox.write("mine/atax.c", kernel_source("atax"));
    sandbox
}

fn stored_runs(sandbox: &Sandbox) -> Vec<Value> {
    let paths = fs::read_dir(sandbox.path("results")).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.map(|path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap()).collect()
}

#[test]
fn a_regression_fails_each_night_until_it_is_accepted() {
    let sandbox = with_own_tool();
    let night = |commit: &str, code| {
        let outcome = sandbox.run(&format!("{NIGHTLY} --commit {commit}"));
        assert_eq!(outcome.code, Some(code), "{}", outcome.stderr);
        outcome.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_contains(&night("first", 0), "This is the first run");
    assert_eq!(stored_runs(&sandbox)[0]["results"][0]["seconds"].as_array().unwrap().len(), 10);
    sandbox.write("mine/atax.c", kernel_source("atax").replace("#pragma scop", "return;"));
    assert_contains(&night("second", 4), "Regression: 1 regressed.");
    assert_contains(&night("third", 4), "good run atax mine now mismatch - first second 2");
    assert_contains(&words(&sandbox.read("site/index.html")), "✕ 1 open regression");
    assert_eq!(sandbox.run("accept atax --reason known").code, Some(0));
    night("fourth", 0);
    assert_contains(&words(&sandbox.read("site/index.html")), "Accepted: known first..second");
}

#[test]
fn a_night_on_which_every_row_is_too_noisy_is_undecided() {
    let night_after_noise = |options: &str| {
        let sandbox = with_own_tool();
        // No real time lies outside these samples, so none can differ from them.
        let row = json!({"kernel": "atax", "dataset": "mini", "tool": "mine", "threads": 1, "status": "ok",
                         "seconds": ([1e-11, 1e11].repeat(5))});
        let run = Run::of_day(1).with("settings", json!({"kernel_revision": 2}));
        run.with("results", json!([row])).save(&sandbox, "results/1.json");
        sandbox.run(&format!("{} {options}", NIGHTLY.replace("1e9", "5")))
    };
    let outcome = night_after_noise("");
    assert_contains(&outcome.stdout, "Undecided: 1 too noisy to tell.");
    assert_eq!(outcome.code, Some(1), "{}", outcome.stderr);
    assert_eq!(night_after_noise("--allow-undecided").code, Some(0));
}

#[test]
fn a_tool_that_fails_from_the_start_fails_the_night_and_other_histories_are_named() {
    let sandbox = with_own_tool();
    sandbox.write("mine/atax.c", kernel_source("atax").replace("#pragma scop", "return;"));
    for machine in ["box", "other"] {
        let crashed = Run::of_day(2).with_status("lu", "polyopt", "crashed");
        Run::of_day(1).on_machine(machine).save(&sandbox, &format!("results/{machine}-1.json"));
        crashed.on_machine(machine).save(&sandbox, &format!("results/{machine}-2.json"));
    }
    let outcome = sandbox.run(NIGHTLY);
    assert_eq!(outcome.code, Some(4), "{}", outcome.stderr);
    assert_contains(&outcome.stdout, "new, mismatch");
    assert_contains(&outcome.stderr, "a regression is open in another history, other: large");
    assert_contains(&outcome.stderr, "left open in box: large, whose kernels have since changed");
    assert_eq!(sandbox.run("accept atax --reason known").code, Some(0));
    assert_eq!(sandbox.run(NIGHTLY).code, Some(0));
}

#[test]
fn two_at_once_take_turns() {
    let sandbox = with_own_tool();
    sandbox.write("results/.nightly.lock", "");
    let lock = File::open(sandbox.path("results/.nightly.lock")).unwrap();
    lock.lock().unwrap();
    let start = |_| sandbox.command(NIGHTLY).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut both = [(); 2].map(start);
    for one in &mut both {
        let first_line = BufReader::new(one.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        assert_contains(&first_line, "waiting for another polyopt");
    }
    assert!(stored_runs(&sandbox).is_empty());
    lock.unlock().unwrap();
    assert!(both.map(|one| one.wait_with_output().unwrap()).iter().all(|output| output.status.success()));
    assert_eq!(stored_runs(&sandbox).iter().filter(|run| run["unfinished"] == false).count(), 2);
    assert_contains(&words(&sandbox.read("site/index.html")), "2 runs, as CSV");
}

#[test]
fn mistakes_show_before_anything_is_measured() {
    let sandbox = with_own_tool();
    let outcome = sandbox.run(&format!("{NIGHTLY} --runs 9"));
    assert_eq!(outcome.code, Some(2));
    assert_contains(&outcome.stderr, "use --runs 10 or more");
    sandbox.write("site/index.html", "mine");
    assert_contains(&sandbox.run(NIGHTLY).stderr, "site/index.html is not from a dashboard");
    assert!(!sandbox.path("results").exists());
}

#[test]
fn the_report_names_a_loaded_night() {
    let sandbox = with_own_tool();
    sandbox.run(NIGHTLY);
    let loaded = Run(stored_runs(&sandbox).remove(0)).with("load", json!(1.5));
    fs::remove_dir_all(sandbox.path("results")).unwrap();
    loaded.with("started", json!("2020-01-01T02:00:00Z")).save(&sandbox, "results/1.json");
    assert_contains(&sandbox.run(NIGHTLY).stdout, "Note: the old run's machine was loaded");
}
