//! `polyopt export`: a run in the format of another tracker.

mod bencher;
mod github_action;
mod lnt;

use crate::results::{Results, Row};
use crate::statistics::Median;
use crate::usage::UsageError;
use crate::{console, files, say};
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// A results file
    #[arg(value_name = "RUN.json")]
    run: PathBuf,
    /// The tracker whose format to write
    #[arg(long, value_enum, ignore_case = true)]
    to: Tracker,
    /// The file to write [default: stdout]
    #[arg(short, long, value_name = "FILE.json")]
    out: Option<PathBuf>,
    /// What LNT sorts the run by, such as a count of commits [default: the run's start, as YYYYMMDDhhmmss]
    #[arg(long, value_name = "NUMBER")]
    order: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Tracker {
    Lnt,
    Bencher,
    GithubActionBenchmark,
}

pub fn run(options: &Options) -> Result<()> {
    if options.order.is_some() && options.to != Tracker::Lnt {
        return Err(UsageError::new("only LNT has an order", "leave out --order").into());
    }
    let run = Results::load_whole(&options.run)?;
    let document = match options.to {
        Tracker::Lnt => lnt::report(&run, options.order.as_deref()),
        Tracker::Bencher => timed_rows(&run).map(|rows| bencher::metrics(&run, &rows)),
        Tracker::GithubActionBenchmark => timed_rows(&run).map(|rows| github_action::entries(&run, &rows)),
    };
    let text =
        serde_json::to_string_pretty(&document.with_context(|| format!("in {}", options.run.display()))?)? + "\n";
    let Some(out) = &options.out else { return Ok(console::print(&text)?) };
    ensure!(!files::are_the_same(out, &options.run), "{} is the run itself\n  hint: name a new file", out.display());
    files::write_by_rename(out, text.as_bytes())
}

/// The workload is part of it, so that a tracker keeps apart the histories that the dashboard does.
fn name(run: &Results, row: &Row) -> String {
    format!("{}/{}/{}", run.workload(row.dataset), row.kernel, row.label())
}

/// For a format that cannot say that a row failed.
fn timed_rows(run: &Results) -> Result<Vec<(&Row, Median)>> {
    for row in run.results.iter().filter(|row| row.failed()) {
        say!("warning: left out {} ({}), since this format has only times", name(run, row), row.status);
    }
    let rows: Vec<_> = run.results.iter().filter_map(|row| Some((row, row.time()?))).collect();
    ensure!(!rows.is_empty(), "no row has a time");
    Ok(rows)
}
