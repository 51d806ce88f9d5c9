//! What a run records of the machine: its load and its limits.

use crate::made_up::{Run, archive, front_page, words};
use crate::sandbox::{Sandbox, assert_contains};
use serde_json::json;

#[test]
fn the_load_is_recorded_outlasts_a_resume_and_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("slow.c", "#include <unistd.h>\nint main(void) { sleep(1); }\n");
    sandbox.bench("slow.c --runs 1 --tools clang", 0);
    assert!(sandbox.results()["load"].is_f64());

    let run = Run(sandbox.results()).without("*", "*").with("unfinished", json!(true));
    run.with("load", json!(9999.5)).save(&sandbox, "run.json");
    let outcome = sandbox.run("bench --resume --out run.json");
    assert_contains(&outcome.stderr, "warning: the machine was loaded: other processes kept 9999.5 cores busy");

    Run(sandbox.results()).with("load", json!(0.05)).save(&sandbox, "run.json");
    assert!(!sandbox.run("bench --resume --out run.json").stderr.contains("loaded"));
}

#[test]
fn a_comparison_the_pages_and_a_caption_name_the_loaded_run() {
    let loaded = Run::of_day(2).with("load", json!(1.5)).scaled("lu", "polyopt", 2.0);
    let loaded = loaded.with_status("gemm", "polyopt", "crashed").with_status("atax", "polyopt", "timeout");
    let sandbox = archive([Run::of_day(1).with("load", json!(0.1)), loaded]);
    let note = "run's machine was loaded: other processes kept 1.5 cores busy.";
    let forwards = sandbox.run("compare results/1.json results/2.json").stdout;
    assert_contains(&forwards, &format!("Note: the new {note}"));
    assert_eq!(forwards.matches("loaded").count(), 1);
    assert_contains(&sandbox.run("compare results/2.json results/1.json").stdout, &format!("Note: the old {note}"));
    let table = sandbox.run("export results/2.json --to markdown").stdout;
    assert_contains(&table, "machine box; loaded by other processes on 1.5 cores; commit c2.");

    assert_contains(&front_page(&sandbox), "The machine was loaded: other processes kept 1.5 cores busy");
    let page = |name: &str| words(&sandbox.read(&format!("site/box/large/all/{name}.html")));
    let is_doubted = |kernel| page(&format!("kernels/{kernel}")).contains("Perhaps not the commits: the new run");
    assert_eq!(["lu", "atax", "gemm"].map(is_doubted), [true, true, false]);
    assert_contains(&page("runs"), "c2 loaded 3");
    assert_contains(&page("runs"), "c1 3");
    assert_contains(&page("compare"), "c2 · loaded 2020-01-01 02:00 · c1 New");
}

#[test]
fn a_first_run_says_so_too() {
    assert_contains(&front_page(&archive([Run::of_day(1).with("load", json!(1.5))])), "The machine was loaded");
    assert!(!front_page(&archive([Run::of_day(1).with("load", json!(0.1))])).contains("loaded"));
}

#[test]
fn the_machines_limits_are_measured_on_request() {
    let sandbox = Sandbox::new();
    let rows = sandbox.bench("trisolv --runs 1 --tools clang --limits", 0);
    assert_eq!(rows[0]["bytes"], 40.0 * 40.0 * 4.0);
    let limits = sandbox.results()["machine"]["limits"].clone();
    assert!(["double", "float", "int", "memory"].iter().all(|name| limits[name].as_f64() > Some(0.0)), "{limits}");
    assert_contains(&sandbox.run("bench --resume --out run.json").stdout, "Share of one core's limit");
}
