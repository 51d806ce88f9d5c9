//! `export`. The expected documents are of the shapes that each tracker's own parser or schema takes.

use crate::made_up::Run;
use crate::sandbox::{Sandbox, assert_contains};
use serde_json::{Value, json};

fn run() -> Run {
    let row = |tool, threads, status, seconds: &[f64]| json!({"kernel": "lu", "dataset": "large", "tool": tool, "threads": threads, "status": status, "seconds": seconds});
    let rows = json!([
        row("polyopt", 2, "ok", &[0.5, 0.25, 1.0]),
        row("gcc", 1, "mismatch", &[0.125]),
        row("polly", 1, "build-failed", &[]),
        row("pluto", 1, "unavailable", &[]),
    ]);
    let run = Run::of_day(1).with("results", rows).with("settings", json!({"type": "float"}));
    run.edit("lu", "*", |row| row["compile_seconds"] = json!((row["status"] == "ok").then_some(2.0)))
}

/// The document, and what went to stderr.
fn export(arguments: &str) -> (Value, String) {
    let sandbox = Sandbox::new();
    run().save(&sandbox, "run.json");
    let outcome = sandbox.run(&format!("export run.json {arguments}"));
    assert_eq!(
        sandbox.run(&format!("export run.json {arguments} -o new/out.json")).code,
        Some(0),
        "{}",
        outcome.stderr
    );
    assert_eq!(sandbox.read("new/out.json"), outcome.stdout);
    (serde_json::from_str(&outcome.stdout).unwrap(), outcome.stderr)
}

#[test]
fn lnt_gets_every_sample_and_the_failures() {
    let start = "2020-01-01T02:00:00";
    let expected = json!({
        "format_version": "2",
        "machine": {"name": "box"},
        "run": {"llvm_project_revision": "20200101020000", "start_time": start, "end_time": start,
                "commit": "c1", "cpu": "", "system": ""},
        "tests": [
            {"name": "large, float/lu/polyopt@2", "execution_time": [0.5, 0.25, 1.0], "compile_time": 2.0},
            {"name": "large, float/lu/gcc", "execution_status": 1},
            {"name": "large, float/lu/polly", "compile_status": 1},
        ],
    });
    assert_eq!(export("--to LNT"), (expected, String::new()));
    assert_eq!(export("--to lnt --order 812").0["run"]["llvm_project_revision"], "812");
}

#[test]
fn bencher_gets_the_median_and_its_interval_in_nanoseconds_in_either_version() {
    let (metrics, warnings) = export("--to bencher");
    let latency = json!({"value": 5e8, "lower_value": 2.5e8, "upper_value": 1e9});
    let measures = json!({"latency": latency, "build-time": {"value": 2.0}});
    assert_eq!(metrics, json!({"large, float/lu/polyopt@2": measures}));
    assert_contains(&warnings, "left out large, float/lu/gcc (mismatch)");
    assert_contains(&warnings, "a new project needs --to bencher-v1");
    assert_eq!(export("--to bencher-v1").0, json!({"large, float/lu/polyopt@2": [{"measures": measures}]}));
}

#[test]
fn the_github_action_gets_the_median_in_milliseconds() {
    let entry = json!({"name": "large, float/lu/polyopt@2", "unit": "ms", "value": 500.0, "range": "± 500",
                       "extra": "median of 3 samples"});
    assert_eq!(export("--to github-action-benchmark").0, json!([entry]));
}

#[test]
fn what_would_mislead_a_tracker_is_refused() {
    let check = |run: Run, arguments: &str, code, expected| {
        let sandbox = Sandbox::new();
        run.save(&sandbox, "run.json");
        let outcome = sandbox.run(&format!("export run.json {arguments}"));
        assert_contains(&outcome.stderr, expected);
        assert_eq!((outcome.code, outcome.stdout.as_str(), sandbox.results()), (Some(code), "", run.0));
    };
    check(run().with("unfinished", json!(true)), "--to lnt", 1, "run.json is unfinished");
    check(run().with("shard", json!("1/2")), "--to lnt", 1, "only the shard 1/2");
    check(run().with("started", json!("")), "--to lnt", 1, "does not say when it started");
    check(run().with_status("*", "*", "crashed"), "--to bencher", 1, "no row has a time");
    check(run(), "--to bencher --order 3", 2, "only LNT has an order");
    check(run(), "--to lnt -o ./run.json", 1, "is the run itself");
}
