//! A regression stays open from the run that brought it until it is gone or accepted.

use crate::made_up::{Run, archive, front_page};
use crate::sandbox::{Sandbox, assert_contains};
use serde_json::json;

const GOOD: &str = "✓ No open regression";

/// A run in which polyopt takes `factor` times as long on lu.
fn day(day: u32, factor: f64) -> Run {
    Run::of_day(day).scaled("lu", "polyopt", factor)
}

fn days(factors: &[f64]) -> Sandbox {
    archive((1..).zip(factors).map(|(number, factor)| day(number, *factor)))
}

/// `expected` has the kernel, the tool, the verdict and the commits of each open regression.
#[track_caller]
fn check_open(sandbox: &Sandbox, expected: &[&str]) {
    let page = front_page(sandbox);
    let table = page.split_once("Open regressions kernel tool change commits run ").map_or("", |(_, rest)| rest);
    let summarise = |row: &str| {
        let words = row.split(' ').filter(|word| !word.contains(['%', '▲', ':']) && !["to", ""].contains(word));
        words.collect::<Vec<_>>().join(" ")
    };
    let rows: Vec<String> = table
        .split(" 2020-01-")
        .take(expected.len())
        .map(|row| summarise(row.trim_start_matches(char::is_numeric)))
        .collect();
    assert_eq!(rows, expected, "{page}");
    assert_contains(&page, &if expected.is_empty() { GOOD.to_owned() } else { format!("✕ {} open", expected.len()) });
}

#[test]
fn a_slowdown_is_open_until_the_old_speed_is_back() {
    check_open(&days(&[1.0, 1.0]), &[]);
    check_open(&days(&[1.0, 1.0, 1.5, 1.5, 1.5]), &["lu polyopt slower c2..c3"]);
    check_open(&days(&[1.0, 1.5, 1.2]), &["lu polyopt slower c1..c2"]);
    check_open(&days(&[1.0, 1.5, 2.0]), &["lu polyopt slower c2..c3", "lu polyopt slower c1..c2"]);
    let recovered = days(&[1.0, 1.5, 1.0]);
    check_open(&recovered, &[]);
    assert_contains(&front_page(&recovered), "since recovered c1..c2");
}

#[test]
fn one_lucky_run_sets_no_standard_but_two_do() {
    check_open(&days(&[1.0, 0.7, 1.0, 1.0]), &[]);
    check_open(&days(&[1.0, 0.7, 0.7, 1.0, 1.0]), &["lu polyopt slower c3..c4"]);
}

#[test]
fn a_run_that_settles_nothing_hides_no_step() {
    let noisy = day(2, 1.0).scaled_by_turn("lu", "polyopt", |turn| [0.7, 2.0][turn % 2]);
    let crashed = day(2, 1.0).with_status("lu", "polyopt", "crashed");
    let partial = day(2, 1.0).without("lu", "*").with("settings", json!({"kernels": ["gemm", "atax"]}));
    for between in [day(2, 1.5).with_samples(2), noisy, crashed, partial] {
        check_open(&archive([day(1, 1.0), between, day(3, 1.5)]), &["lu polyopt slower c1..c3"]);
    }
    assert_contains(&front_page(&archive([day(1, 1.0), day(2, 1.5).with_samples(2)])), "? Undecided");
}

#[test]
fn failures_and_missing_rows_are_open_until_fixed() {
    let crashed = |number| day(number, 1.0).with_status("lu", "polyopt", "crashed");
    let lost = |number| day(number, 1.0).without("lu", "polyopt");
    check_open(&archive([day(1, 1.0), crashed(2), crashed(3)]), &["lu polyopt now crashed c1..c2"]);
    check_open(&archive([crashed(1)]), &["lu polyopt now crashed c1"]);
    check_open(&archive([day(1, 1.0), lost(2), lost(3)]), &["lu polyopt missing c1..c2"]);
    for (first, broken) in [(day(1, 1.0), crashed(2)), (day(1, 1.0), lost(2)), (crashed(1), crashed(2))] {
        let fixed = archive([first, broken, day(3, 1.0)]);
        check_open(&fixed, &[]);
        assert_contains(&front_page(&fixed), "lu polyopt ▼ fixed c2..c3");
    }
}

#[test]
fn other_machines_and_workloads_have_histories_of_their_own() {
    let elsewhere = day(2, 0.5).with("machine", json!({"name": "other"}));
    let in_float = day(3, 0.5).with("settings", json!({"type": "float"}));
    let small = day(4, 0.5).edit("*", "*", |row| row["dataset"] = json!("small"));
    let sandbox = archive([day(1, 1.0), elsewhere, in_float, small, day(5, 1.0)]);
    check_open(&sandbox, &[]);
    assert_contains(&front_page(&sandbox), "Machine box other Data set small large large, float Threads all 1 2");
}

#[test]
fn accepting_closes_one_regression_and_not_the_next() {
    let sandbox = archive([day(1, 1.0), day(2, 1.5).scaled("gemm", "polyopt", 2.0)]);
    sandbox.write("results/accepted.toml", "\u{feff}# Ask first.\r\n\r\n");
    assert_eq!(sandbox.run("accept lu").code, Some(2));
    assert_contains(&sandbox.run("accept atax --reason x").stderr, "there is no regressed kernel `atax`");
    assert_eq!(sandbox.command("accept LU --reason").arg("a \"guard\"\n<b>").output().unwrap().status.code(), Some(0));
    check_open(&sandbox, &["gemm polyopt slower c1..c2"]);
    assert_contains(&front_page(&sandbox), "Accepted: a &quot;guard&quot; &lt;b&gt;");
    assert!(sandbox.read("results/accepted.toml").starts_with("# Ask first.\n\n[[regression]]\nrun = \"2.json\""));

    assert_eq!(sandbox.run("accept --all --reason x").code, Some(0));
    assert_contains(&sandbox.run("accept --all --reason x").stderr, "has no open regression");
    day(3, 2.0).save(&sandbox, "results/3.json");
    check_open(&sandbox, &["lu polyopt slower c2..c3"]);
}

#[test]
fn a_damaged_list_of_acceptances_is_named_and_kept() {
    let sandbox = days(&[1.0, 1.5]);
    sandbox.write("results/accepted.toml", "[[regresion]]");
    assert_contains(&front_page(&sandbox), "accepted.toml is not a list of regressions");
    assert_eq!(sandbox.run("accept lu --reason x").code, Some(1));
    assert_eq!(sandbox.read("results/accepted.toml"), "[[regresion]]");
}
