//! What is printed at the end of a run.

mod comma_separated;
mod devices;
mod limits;
mod speedups;
mod table;
mod units;

pub use comma_separated::as_spreadsheet_text;
pub use speedups::Speedups;
pub use table::{Table, escape_markdown};
pub use units::{duration, figure};

use crate::results::{Agreement, Results, Row, Status};
use crate::statistics::{NOISY_ABOVE, geometric_mean};
use crate::{console, say};
use anyhow::Result;
use speedups::gigaflops;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Markdown,
    Csv,
    Json,
}

/// Prints the run and its remarks. Returns whether every row is `ok` or `unavailable`.
pub fn conclude(results: &Results, format: Format) -> Result<bool> {
    console::print(&render(results, format)?)?;
    remarks(results).lines().for_each(|line| say!("{line}"));
    Ok(!results.results.iter().any(Row::failed))
}

pub fn render(results: &Results, format: Format) -> Result<String> {
    let joined = |write: fn(&Table) -> String| tables(results).iter().map(write).collect::<Vec<_>>().join("\n");
    Ok(match format {
        Format::Table => joined(Table::as_text),
        Format::Markdown => joined(Table::as_markdown),
        Format::Csv => comma_separated::render(&Speedups::of(results))?,
        Format::Json => results.as_json()?,
    })
}

/// The speed-ups, and then the rates, the shares of the limits and the times on a device, if the run has any.
pub fn tables(results: &Results) -> Vec<Table> {
    let speedups = Speedups::of(results);
    [Some(speedup_table(&speedups)), rate_table(&speedups), limits::table(&speedups), devices::table(&speedups)]
        .into_iter()
        .flatten()
        .collect()
}

fn speedup_table(speedups: &Speedups) -> Table {
    let baseline = speedups.columns.get(speedups.baseline).map_or("", String::as_str);
    let unchecked = if speedups.results.results.iter().any(Row::is_unchecked) { ", ? results unchecked" } else { "" };
    let title = format!(
        "Median time of {baseline}, and speed-ups over it (~ noisy, ≈ equal to {} only within tolerance{unchecked})",
        speedups.results.reference
    );
    let mut table =
        Table::new(title, ["kernel", "time"].map(str::to_owned).into_iter().chain(speedups.columns.clone()));
    for kernel in &speedups.kernels {
        let time =
            speedups.row(kernel, baseline).and_then(Row::time).map_or("-".to_owned(), |time| duration(time.seconds));
        let cell = |row: &Row| {
            let Some(time) = row.time() else { return row.status.to_string() };
            let rounded = matches!(row.bits_check, Some(Agreement::WithinTolerance { .. }));
            let value = speedups.over_baseline(row).map_or(duration(time.seconds), |ratio| figure(ratio) + "×");
            let marks = [(row.unchecked, "?"), (time.is_noisy(), "~"), (rounded, "≈")];
            marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark)).collect::<String>() + &value
        };
        table.add([(*kernel).to_owned(), time].into_iter().chain(speedups.cells(kernel, cell)));
    }

    let mut add_mean = |title: &str, ratio: &dyn Fn(&Row) -> Option<f64>| {
        let ratios: Vec<Vec<f64>> =
            speedups.columns.iter().map(|label| speedups.column(label).filter_map(ratio).collect()).collect();
        let mean = |(label, ratios): (&String, &Vec<f64>)| {
            let mark = if speedups.column(label).any(|row| row.unchecked && ratio(row).is_some()) { "?" } else { "" };
            geometric_mean(ratios).map_or("-".to_owned(), |mean| format!("{mark}{}×", figure(mean)))
        };
        let means = speedups.columns.iter().zip(&ratios).map(mean);
        table.add([title.to_owned(), String::new()].into_iter().chain(means));
        let left_out = ratios.iter().map(|ratios| (speedups.kernels.len() - ratios.len()).to_string());
        table.add(["  kernels left out".to_owned(), String::new()].into_iter().chain(left_out));
    };
    add_mean("geometric mean", &|row| speedups.over_baseline(row));
    if speedups.results.results.iter().any(|row| speedups.over_best_peer(row).is_some()) {
        add_mean("over the best peer", &|row| speedups.over_best_peer(row));
    }
    table
}

fn rate_table(speedups: &Speedups) -> Option<Table> {
    speedups.results.results.iter().find_map(gigaflops)?;
    let mut table = Table::new("GFLOP/s".to_owned(), ["kernel".to_owned()].into_iter().chain(speedups.columns.clone()));
    for kernel in &speedups.kernels {
        let cells = speedups.cells(kernel, |row| gigaflops(row).map_or("-".to_owned(), figure));
        table.add([(*kernel).to_owned()].into_iter().chain(cells));
    }
    Some(table)
}

/// Failures, missing tools and warnings. The same remark on several kernels is made once.
pub fn remarks(results: &Results) -> String {
    let mut kernels_by_remark: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for row in &results.results {
        let message = row.message.iter().map(|message| (row.status.to_string(), message));
        for (kind, text) in message.chain(row.warnings.iter().map(|warning| ("warning".to_owned(), warning))) {
            kernels_by_remark.entry((kind, row.label(), text)).or_default().push(&row.kernel);
        }
    }
    let mut remarks = String::new();
    for ((kind, label, text), kernels) in kernels_by_remark {
        let kernels = if kernels.len() > 4 { format!("{} kernels", kernels.len()) } else { kernels.join(", ") };
        remarks += &format!("{kind}: {label} on {kernels}: {}\n", text.replace('\n', "\n  "));
    }
    let timed = results.results.iter().filter(|row| row.status == Status::Ok).count();
    let noisy = results.results.iter().filter_map(Row::time).filter(|time| time.is_noisy()).count();
    if noisy > 0 {
        let percent = NOISY_ABOVE * 100.0;
        remarks += &format!(
            "warning: {noisy} of {timed} timings are noisy, with an interval wider than ±{percent}%\n  hint: close other \
             programs, raise --runs, or use a larger data set\n"
        );
    }
    remarks.extend(results.load_warning().map(|warning| format!("warning: {warning}\n")));
    remarks
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn results(kernel: &str) -> Results {
        let row = |kernel, tool, threads, status, seconds: f64| json!({"kernel": kernel, "tool": tool, "threads": threads, "status": status, "seconds": [seconds], "operations": 8e9});
        let rows = [
            row(kernel, "clang", 1, "ok", 8.0),
            row(kernel, "polly", 1, "ok", 4.0),
            row(kernel, "polly", 2, "ok", 2.0),
            row(kernel, "ours", 1, "ok", 1.0),
            row("lu", "clang", 1, "ok", 2.0),
            row("lu", "polly", 1, "ok", 4.0),
            row("lu", "polly", 2, "mismatch", 0.001),
            row("lu", "ours", 1, "ok", 1.0),
        ];
        let tools = json!({"clang": {"peer": true}, "polly": {"peer": true}, "ours": {}});
        serde_json::from_value(json!({"reference": "clang", "tools": tools, "results": rows})).unwrap()
    }

    #[test]
    fn means_count_ok_rows_only_and_choose_the_best_peer_for_each_kernel() {
        let text = render(&results("gemm"), Format::Table).unwrap();
        let lines: Vec<String> =
            text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        let expected = [
            "kernel time clang polly polly@2 ours",
            "gemm 8.00 s 1.00× 2.00× 4.00× 8.00×",
            "lu 2.00 s 1.00× 0.50× mismatch 2.00×",
            "geometric mean 1.00× 1.00× 4.00× 4.00×",
            "kernels left out 0 0 1 0",
            "over the best peer 0.71× 0.71× 1.00× 2.83×",
            "kernels left out 0 0 1 0",
            "",
            "GFLOP/s",
            "kernel clang polly polly@2 ours",
            "gemm 1.00 2.00 4.00 8.00",
            "lu 4.00 2.00 - 8.00",
        ];
        assert_eq!(lines[1..], expected);
    }

    #[test]
    fn the_slower_of_arithmetic_and_memory_is_the_limit() {
        let mut results = results("gemm");
        results.machine.limits = Some(crate::machine::Limits { double: 32e9, float: 64e9, int: 1e9, memory: 1e9 });
        for row in &mut results.results {
            row.element = Some(crate::problem::Element::Double);
            row.bytes = Some(if row.kernel == "lu" { 5e8 } else { 1e8 });
        }
        let text = render(&results, Format::Table).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.ends_with("gemm arithmetic 250 ms 3% 6% - 25% lu memory 500 ms 25% 12% - 50%"), "{text}");
    }

    #[test]
    fn a_kernels_name_stays_text() {
        let results = results("=a|<b>,c");
        assert!(render(&results, Format::Csv).unwrap().contains("\n\"'=a|<b>,c\",large,"));
        assert!(render(&results, Format::Markdown).unwrap().contains("\n| =a\\|\\<b\\>,c |"));
    }
}
