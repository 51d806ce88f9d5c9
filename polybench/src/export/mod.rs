//! `polyopt export`: a run as a paper's table or figure, or in the format of another tracker.

mod bencher;
mod github_action;
mod lnt;
mod paper;
mod pdf;
mod rows;

use crate::results::Results;
use crate::summary::{self, Table};
use crate::usage::UsageError;
use crate::{console, files, say};
use anyhow::{Context, Result, ensure};
use rows::timed_rows;
use serde_json::Value;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// A results file
    #[arg(value_name = "RUN.json")]
    run: PathBuf,
    /// What to write
    #[arg(long, value_name = "FORMAT", value_enum, ignore_case = true)]
    to: Format,
    /// The file to write [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// What LNT sorts the run by, such as a count of commits [default: the run's start, as YYYYMMDDhhmmss]
    #[arg(long, value_name = "NUMBER")]
    order: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A line for each kernel and tool, with every sample
    Csv,
    /// Tables of the speed-ups and the rates
    Markdown,
    /// The same tables, as floats
    Latex,
    /// A figure of the speed-ups
    Svg,
    /// The same figure, with its font embedded
    Pdf,
    /// A report for LNT's suite nts
    Lnt,
    /// Bencher Metric Format 1, which new projects take
    BencherV1,
    /// Bencher Metric Format 0, for older projects
    Bencher,
    /// For its tool customSmallerIsBetter
    GithubActionBenchmark,
}

pub fn run(options: &Options) -> Result<()> {
    if options.order.is_some() && options.to != Format::Lnt {
        return Err(UsageError::new("only LNT has an order", "leave out --order").into());
    }
    if options.to == Format::Pdf && options.out.is_none() && io::stdout().is_terminal() {
        return Err(UsageError::new("a PDF is not for a terminal", "name a file with -o").into());
    }
    let run = Results::load_whole(&options.run)?;
    let contents = convert(&run, options).with_context(|| format!("cannot export {}", options.run.display()))?;
    if options.to == Format::Bencher {
        say!("note: this is version 0 of Bencher's format; a new project needs --to bencher-v1");
    }
    let Some(out) = &options.out else { return Ok(console::print_bytes(&contents)?) };
    ensure!(!files::are_the_same(out, &options.run), "{} is the run itself\n  hint: name a new file", out.display());
    files::write_output(out, &contents)
}

fn convert(run: &Results, options: &Options) -> Result<Vec<u8>> {
    let json = |document: Value| format!("{document:#}\n");
    let text = match options.to {
        Format::Csv => summary::render(run, summary::Format::Csv)?,
        Format::Markdown => paper::tables(run, Table::as_markdown)?,
        Format::Latex => paper::tables(run, Table::as_latex)?,
        Format::Svg => paper::figure(run)?,
        Format::Pdf => return pdf::from_svg(&paper::figure(run)?),
        Format::Lnt => json(lnt::report(run, options.order.as_deref())?),
        Format::BencherV1 => json(bencher::version_1(run, &timed_rows(run)?)),
        Format::Bencher => json(bencher::version_0(run, &timed_rows(run)?)),
        Format::GithubActionBenchmark => json(github_action::entries(run, &timed_rows(run)?)),
    };
    Ok(text.into_bytes())
}
