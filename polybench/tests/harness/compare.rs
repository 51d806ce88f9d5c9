//! `compare` finds what changed, and only that.

use crate::made_up::{Run, random};
use crate::sandbox::{Outcome, Sandbox, assert_contains};
use serde_json::json;

fn compare(old: Run, new: Run, options: &str) -> Outcome {
    let sandbox = Sandbox::new();
    old.save(&sandbox, "old.json");
    new.save(&sandbox, "new.json");
    sandbox.run(&format!("compare old.json new.json {options}"))
}

/// `expected` has `KERNEL TOOL: VERDICT` for each row whose verdict is not "no change".
#[track_caller]
fn check(old: Run, new: Run, options: &str, code: i32, expected: &[&str]) -> Outcome {
    let outcome = compare(old, new, options);
    let rows = outcome.stdout.lines().skip(2).take_while(|line| !line.is_empty());
    let verdict = |line: &str| {
        let cells: Vec<&str> = line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
        format!("{} {}: {}", cells[0], cells[1], cells[7])
    };
    let verdicts: Vec<String> = rows.map(verdict).filter(|line| !line.ends_with("no change")).collect();
    assert_eq!(verdicts, expected, "{}{}", outcome.stdout, outcome.stderr);
    assert_eq!(outcome.code, Some(code), "{}", outcome.stderr);
    outcome
}

fn old() -> Run {
    Run::of_day(1)
}

fn new() -> Run {
    Run::of_day(2)
}

#[test]
fn changes_count_from_the_floor_on() {
    assert_contains(&check(old(), new(), "", 0, &[]).stdout, "No regression found: 12 unchanged.");
    check(old(), new().scaled("lu", "polyopt", 0.8), "", 0, &["lu polyopt: faster"]);
    check(old(), new().scaled("lu", "polyopt", 1.035), "", 0, &[]);
    check(old(), new().scaled("lu", "polyopt", 1.035), "--floor 2%", 4, &["lu polyopt: slower"]);
    let outcome = check(old(), old().scaled("lu", "polyopt", 1.2), "", 4, &["lu polyopt: slower"]);
    assert_contains(&outcome.stdout, "+0.0%  +20.0%  +19.");
    assert_contains(&outcome.stdout, "Regression: 1 regressed, 11 unchanged.");
}

#[test]
fn the_machines_drift_is_neither_a_change_nor_hides_one() {
    check(old(), new().scaled("*", "*", 1.15), "", 0, &[]);
    check(old(), new().scaled("lu", "*", 1.4), "--tools gcc,polyopt", 0, &["lu gcc: noisy", "lu polyopt: noisy"]);
    check(old(), new().scaled("lu", "*", 0.85).scaled("lu", "polyopt", 1.0 / 0.85), "", 4, &["lu polyopt: slower"]);
    let unsteady =
        |run: Run, seed| run.scaled_by_turn("*", "*", |turn| if turn < 2 { 1.0 } else { 1.0 + random((seed, turn)) });
    let slowed = unsteady(new(), 2).scaled("lu", "polyopt", 1.2);
    check(unsteady(old(), 1), slowed, "--kernels lu --tools polyopt", 4, &["lu polyopt: slower"]);
}

#[test]
fn a_peer_that_changes_does_not_move_the_others() {
    check(old(), new().scaled("lu", "gcc", 2.0), "", 4, &["lu gcc: slower"]);
    check(old(), new().scaled("lu", "clang", 0.5), "", 0, &["lu clang: faster"]);
}

#[test]
fn drift_that_hits_one_tool_harder_is_no_regression() {
    let drifted = |tool, more| new().scaled("lu", "*", 1.15).scaled("lu", tool, more);
    check(old(), drifted("gcc", 1.17), "--tools gcc", 0, &["lu gcc: noisy"]);
    check(old(), drifted("gcc", 1.3), "--tools gcc", 4, &["lu gcc: slower"]);
    check(old(), drifted("polyopt", 1.09), "", 0, &["lu polyopt: noisy"]);
    check(old(), drifted("polyopt", 1.17), "", 4, &["lu polyopt: slower"]);
    let with_one_peer = |new: Run, options, code, expected| {
        check(old().without("*", "gcc"), new.without("*", "gcc"), options, code, expected);
    };
    with_one_peer(drifted("polyopt", 1.17), "--tools polyopt", 0, &["lu polyopt: noisy"]);
    with_one_peer(drifted("polyopt", 1.0), "", 0, &[]);
    with_one_peer(new().scaled("lu", "clang", 1.3), "", 4, &["lu clang: slower"]);
}

#[test]
fn a_peer_that_stands_still_while_the_others_speed_up_is_not_slower() {
    let with_polly = |run: Run| run.with_tool("polly", "gcc", true);
    let new = with_polly(new()).scaled("lu", "*", 0.9).scaled("lu", "polly", 1.06 / 0.9);
    check(with_polly(old()), new, "--tools polly", 0, &["lu polly: noisy"]);
}

#[test]
fn a_busy_spell_that_the_fastest_samples_escape_is_no_regression() {
    let spell = |factor| move |turn| if turn < 2 { 1.0 } else { factor };
    let busy = new().scaled_by_turn("lu", "*", spell(1.4)).scaled_by_turn("lu", "polyopt", spell(1.2));
    check(old(), busy, "--tools polyopt", 0, &["lu polyopt: noisy"]);
}

#[test]
fn upgraded_peers_and_devices_have_no_drift() {
    let upgraded = json!({"clang": {"peer": true, "version": "2"}, "gcc": {"peer": true, "version": "2"}});
    let slowed = new().scaled("lu", "*", 1.4).with("tools", upgraded);
    let outcome = check(old(), slowed, "--tools POLYOPT", 4, &["lu polyopt: slower"]);
    assert_contains(&outcome.stdout, "gcc went from 1 to 2");
    assert_contains(&outcome.stdout, "no unchanged peer");
    let offloaded = new().edit("lu", "polyopt", |row| row["kernel_seconds"] = row["seconds"].clone());
    check(old(), offloaded.scaled("lu", "clang", 0.7).scaled("lu", "gcc", 0.7), "--tools polyopt", 0, &[]);
}

#[test]
fn a_lost_result_is_a_regression() {
    for status in ["mismatch", "crashed", "build-failed", "timeout"] {
        let broken = |run: Run| run.with_status("lu", "polyopt", status);
        check(old(), broken(new()), "", 4, &[&format!("lu polyopt: now {status}")]);
        check(broken(old()), broken(new()), "", 0, &["lu polyopt: still no time"]);
        check(broken(old()), new(), "", 0, &["lu polyopt: fixed"]);
    }
    check(old(), new().without("lu", "polyopt"), "", 4, &["lu polyopt: missing"]);
    check(old(), new().with_status("lu", "polyopt", "unavailable"), "", 4, &["lu polyopt: missing"]);
    check(old(), new().without("lu", "*"), "--kernels gemm,atax", 0, &[]);
    check(old().without("lu", "polyopt"), new(), "", 0, &["lu polyopt: new"]);
}

#[test]
fn too_few_samples_and_too_much_noise_are_not_called_no_change() {
    let short = || new().with_samples(3).scaled("lu", "polyopt", 2.0);
    let expected = ["lu polyopt: too few samples"];
    let outcome = check(old().with_samples(3), short(), "--kernels lu --tools polyopt", 1, &expected);
    assert_contains(&outcome.stdout, "Undecided: 1 with too few samples to decide.");
    assert_contains(&outcome.stderr, "--runs 10");
    check(old().with_samples(3), short(), "--kernels lu --tools polyopt --allow-undecided", 0, &expected);
    check(short(), short(), "", 0, &[]);
    check(old(), new().noisy("lu", "polyopt"), "", 0, &["lu polyopt: noisy"]);
}

#[test]
fn a_comparison_with_half_of_its_rows_too_noisy_is_undecided() {
    let outcome = compare(old(), new().noisy("*", "*"), "");
    assert_contains(&outcome.stdout, "Undecided: 12 too noisy to tell.");
    assert_contains(&outcome.stderr, "12 of 12 rows are too noisy to tell");
    assert_eq!(outcome.code, Some(1));
    let (one_noisy, expected) = (|| new().noisy("lu", "polyopt"), ["lu polyopt: noisy"]);
    check(old(), one_noisy(), "--tools polyopt", 0, &expected);
    check(old(), one_noisy(), "--tools polyopt --kernels lu,gemm", 1, &expected);
    check(old(), one_noisy(), "--tools polyopt --kernels lu --allow-undecided", 0, &expected);
}

#[test]
fn a_row_that_has_never_worked_is_no_regression_and_fails_only_a_tool_under_test() {
    let failing = |tool, code| {
        let expected = format!("lu {tool}: new, mismatch");
        check(old().without("lu", tool), new().with_status("lu", tool, "mismatch"), "", code, &[&expected]).stdout
    };
    assert_contains(&failing("gcc", 0), "No regression found: 11 unchanged, 1 new and failing.");
    assert_contains(&failing("polyopt", 4), "Failure: 11 unchanged, 1 new and failing.");
}

#[test]
fn five_samples_decide_one_comparison_but_not_twelve() {
    let runs = || (old().with_samples(5), new().with_samples(5).scaled("lu", "polyopt", 2.0));
    let (old, new) = runs();
    check(old, new, "--kernels lu --tools polyopt", 4, &["lu polyopt: slower"]);
    let (old, new) = runs();
    assert_contains(&compare(old, new, "").stdout, "Undecided: 12 with too few samples");
}

#[test]
fn unlike_runs_are_not_compared_silently() {
    let elsewhere = || new().with("machine", json!({"name": "other"}));
    assert_contains(&check(old(), elsewhere(), "", 1, &[]).stderr, "new.json from \"other\"");
    assert_contains(&check(old(), elsewhere(), "--across-machines", 0, &[]).stdout, "machines differ: box, then other");
    let renewed = new().with("machine", json!({"name": "box", "caches": {"L2": "1024K"}}));
    assert_contains(&check(old(), renewed, "", 0, &[]).stdout, "L2 1024K");
    let small = new().edit("*", "*", |row| row["dataset"] = json!("small"));
    assert_contains(&check(old(), small, "", 1, &[]).stderr, "the data set large, and new.json has small");
    let resized = new().edit("lu", "polyopt", |row| row["sizes"]["N"] = json!(200));
    check(old(), resized, "", 1, &["lu polyopt: other sizes"]);
    let without_fma = new().with("settings", json!({"no_fma": true}));
    assert_contains(&check(old(), without_fma, "", 0, &[]).stdout, "options differ: the defaults, then no FMA");
}

#[test]
fn bad_files_are_named() {
    let refused = |new, expected| assert_contains(&check(old(), new, "", 1, &[]).stderr, expected);
    refused(Run(json!("text")), "new.json is not a results file");
    refused(Run(json!({"schema": 1, "scops": []})), "new.json has no results");
    refused(Run(json!({"schema": 2, "results": 7})), "new.json has schema 2");
    refused(new().scaled("lu", "gcc", 0.0), "new.json has the impossible time 0.0 for \"gcc\" on \"lu\"");
    refused(new().edit("lu", "gcc", |row| row["tool"] = json!("clang")), "new.json has two rows");
    assert_contains(&check(old(), new(), "--tools polyop", 2, &[]).stderr, "did you mean `polyopt`");
}

#[test]
fn a_file_from_windows_is_read() {
    let sandbox = Sandbox::new();
    old().save(&sandbox, "old.json");
    sandbox.write("new.json", format!("\u{feff}{:#}\n\n", new().scaled("lu", "gcc", 2.0).0).replace('\n', "\r\n"));
    assert_eq!(sandbox.run("compare old.json new.json").code, Some(4));
}

#[test]
fn markdown_leads_with_the_changes_and_keeps_names_as_text() {
    let renamed = |run: Run| run.edit("lu", "*", |row| row["kernel"] = json!("a|<b>"));
    let new = renamed(new().scaled("lu", "polyopt", 2.0)).with("commit", json!("[x](y)\n# z"));
    let text = compare(renamed(old()), new, "--format markdown").stdout;
    let (start, details) = text.split_once("<details>").unwrap();
    assert!(start.starts_with("**Regression: 1 regressed, 11 unchanged.**\n"), "{start}");
    assert_contains(start, "to \\[x\\](y) # z (");
    assert_contains(start, "\n| a\\|\\<b\\> | polyopt | ");
    assert!(!start.contains("gemm") && details.contains("\n| gemm | clang | "));
}
