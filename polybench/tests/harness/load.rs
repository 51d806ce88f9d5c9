//! A run on a loaded machine says so.

use crate::made_up::Run;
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
