//! A regression stays open from the run that brought it until it is gone or accepted.

use crate::made_up::{Run, archive, front_page, words};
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
    let html = sandbox.read("site/index.html");
    let table = html.split_once("id=\"open\"").and_then(|(_, rest)| rest.split_once("</table>")).unwrap_or_default().0;
    let summarise = |row: &str| {
        let cells: Vec<String> = row.split("<td").map(|cell| words(cell.split("<small").next().unwrap())).collect();
        let words = cells[..4].join(" ");
        words.split(' ').filter(|word| !word.contains(['×', '▲'])).collect::<Vec<_>>().join(" ")
    };
    let rows: Vec<String> = table.split("<tr>").skip(2).map(summarise).collect();
    assert_eq!(rows, expected, "{page}");
    assert_contains(&page, &if expected.is_empty() { GOOD.to_owned() } else { format!("✕ {} open", expected.len()) });
}

#[test]
fn a_slowdown_is_open_until_the_old_speed_is_back() {
    check_open(&days(&[1.0, 1.0]), &[]);
    check_open(&days(&[1.0, 1.0, 1.5, 1.5, 1.5]), &["lu polyopt slower c2..c3"]);
    check_open(&days(&[1.0, 1.5, 1.2]), &["lu polyopt slower c1..c2"]);
    check_open(&days(&[1.0, 1.5, 2.0]), &["lu polyopt slower c1..c2", "lu polyopt slower c2..c3"]);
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
    let partial = day(2, 1.0).only("gemm");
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
    check_open(&archive([day(1, 1.0), lost(2), lost(3)]), &["lu polyopt missing c1..c2"]);
    for (first, broken) in [(day(1, 1.0), crashed(2)), (day(1, 1.0), lost(2)), (crashed(1), crashed(2))] {
        let fixed = archive([first, broken, day(3, 1.0)]);
        check_open(&fixed, &[]);
        assert_contains(&front_page(&fixed), "lu polyopt ▼ fixed c2..c3");
    }
}

#[test]
fn a_row_that_has_never_worked_is_no_regression() {
    let failing = |number, tool| day(number, 1.0).with_status("lu", tool, "mismatch");
    let peer = archive([day(1, 1.0).without("*", "gcc"), failing(2, "gcc")]);
    check_open(&peer, &[]);
    assert_contains(&front_page(&peer), "1 failure kernel tool status message lu gcc mismatch");
    // Acceptances of such rows keep their reason on the page.
    peer.write(
        "results/accepted.toml",
        "[[regression]]\nrun = '2.json'\nkernel = 'lu'\ntool = 'gcc'\nreason = 'theirs'",
    );
    assert_contains(&front_page(&peer), "lu gcc mismatch Accepted: theirs");

    let own = archive([failing(1, "polyopt"), failing(2, "polyopt")]);
    assert_contains(&front_page(&own), "No open regression, but 1 failing");
    assert_contains(&front_page(&own), "lu polyopt ▲ new, mismatch c1");
    day(3, 1.0)
        .without("*", "polyopt")
        .with("settings", json!({"tools": ["clang", "gcc"]}))
        .save(&own, "results/3.json");
    assert_contains(&front_page(&own), "No open regression, but 1 failing");
    failing(4, "polyopt").save(&own, "results/4.json");
    assert_eq!(own.run("accept lu --reason later").code, Some(0));
    assert_contains(&front_page(&own), "lu polyopt mismatch Accepted: later");

    let worked_once = [day(1, 1.0), day(2, 1.0).with_status("lu", "gcc", "unavailable"), failing(3, "gcc")];
    check_open(&archive(worked_once), &["lu gcc missing c1..c2", "lu gcc now mismatch c2..c3"]);
}

#[test]
fn the_verdict_covers_every_history() {
    for clean in [day(3, 1.0).with_dataset("medium"), day(3, 1.0).on_machine("other"), day(30, 1.0).on_machine("other")]
    {
        check_open(&archive([day(1, 1.0), day(2, 1.5), clean]), &["lu polyopt slower c1..c2"]);
    }
    let after_a_noisy_night =
        |number| archive([day(1, 1.0), day(2, 1.0).noisy("*", "*"), day(number, 1.0).on_machine("other")]);
    let page = front_page(&after_a_noisy_night(3));
    assert_contains(&page, "? Undecided All histories, as of the run on 2020-01-03 02:00 at c3");
    assert_contains(&page, "box: large , on 2020-01-02 02:00 at c2 : undecided , with 12 too noisy to tell.");
    let retired = after_a_noisy_night(9);
    check_open(&retired, &[]);
    assert_contains(&front_page(&retired), "1 ended or without a recent run box: large");
}

#[test]
fn a_history_ends_when_its_machine_goes_on_to_newer_kernels() {
    let revised = |number| day(number, 1.0).with("settings", json!({"kernel_revision": 2}));
    let regressed = || [day(1, 1.0), day(2, 1.5).with_status("gemm", "polyopt", "crashed")].into_iter();
    let sandbox = archive(regressed().chain([revised(3).with_dataset("medium")]));
    assert_contains(&front_page(&sandbox), "First run: nothing to compare with yet");
    sandbox.write("results/2020-01-03T120000Z-medium.json", "{");
    revised(4).with_dataset("medium").save(&sandbox, "results/4.json");
    check_open(&sandbox, &[]);
    assert_contains(&front_page(&sandbox), "2 left open when the kernels changed");
    assert_contains(&front_page(&sandbox), "gemm polyopt ▲ now crashed c1..c2");

    // Each of these histories can still get a run that closes its regressions.
    let open = ["gemm polyopt now crashed c1..c2", "lu polyopt slower c1..c2"];
    let elsewhere = archive(regressed().chain([revised(9).on_machine("other")]));
    check_open(&elsewhere, &open);
    assert_contains(&front_page(&elsewhere), "box: large has no recent run. If it will have none, polyopt accept");
    check_open(&archive(regressed().chain([revised(1)])), &open);
    let of_suite = regressed().map(|run| run.with("settings", json!({"suite": "theirs"})));
    check_open(&archive(of_suite.chain([revised(3)])), &open);
}

#[test]
fn a_night_that_cannot_be_read_leaves_the_verdict_in_doubt_until_its_history_has_run_again() {
    let unfinished = day(3, 1.0).with("unfinished", json!(true)).0.to_string();
    for (name, contents) in [("night.json", unfinished.as_str()), ("2020-01-03T020000Z-large.json", "{\"schema\": 1,")]
    {
        let sandbox = days(&[1.0, 1.0]);
        sandbox.write(&format!("results/{name}"), contents);
        let check_in_doubt = || {
            assert_contains(&front_page(&sandbox), "? A recent run is unfinished or unreadable");
            assert_contains(&front_page(&sandbox), &format!("It does not cover {name}."));
        };
        check_in_doubt();
        day(4, 1.0).on_machine("other").save(&sandbox, "results/elsewhere.json");
        check_in_doubt();
        day(4, 1.0).save(&sandbox, "results/4.json");
        check_open(&sandbox, &[]);
    }
    let undated = days(&[1.0, 1.0]);
    undated.write("results/3.json", "");
    assert_contains(&front_page(&undated), "It does not cover 3.json.");
}

#[test]
fn other_machines_and_workloads_have_histories_of_their_own() {
    let elsewhere = day(2, 0.5).on_machine("other");
    let in_float = day(3, 0.5).with("settings", json!({"type": "float"}));
    let small = day(4, 0.5).with_dataset("small");
    let sandbox = archive([day(1, 1.0), elsewhere, in_float, small, day(5, 1.0)]);
    check_open(&sandbox, &[]);
    assert_contains(&front_page(&sandbox), "Machine box other Data set small large large, float Threads all 1 2");
}

#[test]
fn each_suite_has_its_own_history_wherever_its_folder_is() {
    let of_suite = |run: Run, folder| run.with("settings", json!({"suite": folder}));
    let other = of_suite(day(2, 1.0).without("gemm", "*").without("lu", "*"), "nn");
    let sandbox = archive([of_suite(day(1, 1.0), "polybench"), other, of_suite(day(3, 1.5), "/src/polybench/")]);
    check_open(&sandbox, &["lu polyopt slower c1..c3"]);
    assert_contains(&front_page(&sandbox), "Data set large, suite nn large, suite polybench");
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
