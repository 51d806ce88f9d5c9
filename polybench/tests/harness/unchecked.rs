//! A time that no check stands behind is marked wherever it is shown.

use crate::made_up::{Run, archive, front_page};
use crate::sandbox::{Sandbox, assert_contains};
use serde_json::json;

/// The second run has polyopt's lu unchecked.
fn sandbox() -> Sandbox {
    let exact = |day| Run::of_day(day).edit("*", "*", |row| row["seconds"] = json!([2.0; 10].to_vec()));
    archive([exact(1), exact(2).edit("lu", "polyopt", |row| row["unchecked"] = json!(true))])
}

#[test]
fn tables_and_figures_mark_the_row_and_the_means_that_count_it() {
    let sandbox = sandbox();
    let export = |run: u32, format: &str| sandbox.run(&format!("export results/{run}.json --to {format}")).stdout;
    let markdown = export(2, "markdown");
    assert_contains(&markdown, "| lu | 2.00 s | 1.00× | 1.00× | ?1.00× | 1.00× |");
    assert_contains(&markdown, "| geometric mean |  | 1.00× | 1.00× | ?1.00× | 1.00× |");
    assert_contains(&export(2, "svg"), "? lu");
    for format in ["markdown", "latex", "svg", "github-action-benchmark"] {
        assert_contains(&export(2, format), "unchecked");
        assert!(!export(1, format).contains("unchecked"));
    }
    let csv = export(2, "csv");
    let marked: Vec<&str> = csv.lines().filter(|line| !line.ends_with(",false")).collect();
    assert!(matches!(marked[..], [header, row] if header.ends_with(",unchecked") && row.starts_with("lu,")), "{csv}");
}

#[test]
fn formats_without_a_mark_and_comparisons_say_it_in_words() {
    let sandbox = sandbox();
    for format in ["lnt", "bencher", "bencher-v1"] {
        let outcome = sandbox.run(&format!("export results/2.json --to {format}"));
        assert_contains(&outcome.stderr, "warning: the results of large/lu/polyopt are unchecked");
    }
    let outcome = sandbox.run("compare results/1.json results/2.json");
    assert_contains(&outcome.stdout, "Note: the results of lu are now unchecked.");
}

#[test]
fn the_dashboard_marks_it_in_the_table_and_the_data() {
    let sandbox = sandbox();
    let page = front_page(&sandbox);
    assert_contains(&page, "~ marks a noisy time, ? unchecked results");
    assert_eq!(page.matches("?1.00×").count(), 1, "{page}");
    assert_eq!(sandbox.read("site/box/large/data.csv").matches(",true\n").count(), 1);
    assert!(!front_page(&archive([Run::of_day(1)])).contains("unchecked"));
}
