//! `polyopt accept`.

use crate::compare::Floor;
use crate::history::{Acceptance, Accepted, Archive, History, Step};
use crate::results::DEFAULT_FOLDER;
use crate::say;
use crate::usage::{UsageError, narrow};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// The kernels whose open regressions are accepted
    #[arg(value_name = "KERNEL", value_delimiter = ',', required_unless_present = "all")]
    kernels: Vec<String>,
    /// Accept those of all kernels
    #[arg(long, conflicts_with = "kernels")]
    all: bool,
    /// Why; the dashboard shows it
    #[arg(long, value_name = "TEXT", value_parser = not_blank)]
    reason: String,
    /// Only for these tools, such as polyopt@2
    #[arg(long, value_name = "TOOL,..", value_delimiter = ',')]
    tools: Vec<String>,
    /// Only on this machine
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    /// The folder of results files
    #[arg(long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    results: PathBuf,
    #[command(flatten)]
    floor: Floor,
}

fn not_blank(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("expected a few words")
}

type Regression<'a> = (&'a History<'a>, &'a Step<'a>);

pub fn run(options: &Options) -> Result<()> {
    let archive = Archive::load(&options.results)?;
    archive.warnings.iter().for_each(|warning| say!("warning: {warning}"));
    let histories = History::all_in(&archive, options.floor);
    let mut open: Vec<Regression> =
        histories.iter().flat_map(|history| history.open().into_iter().map(move |step| (history, step))).collect();
    if open.is_empty() {
        let problem = format!("{} has no open regression", options.results.display());
        return Err(UsageError::new(problem, "give the --results and --floor of the nightly run").into());
    }
    narrow(&mut open, "regressed machine", options.machine.as_slice(), |(history, _)| history.machine.to_owned())?;
    narrow(&mut open, "regressed kernel", &options.kernels, |(_, step)| step.change.key.kernel.to_owned())?;
    narrow(&mut open, "regressed tool", &options.tools, |(_, step)| step.change.key.label())?;

    let acceptance = |(history, step): &Regression| Acceptance {
        run: history.runs[step.at].file.clone(),
        kernel: step.change.key.kernel.to_owned(),
        tool: step.change.key.label(),
        reason: options.reason.clone(),
    };
    let accepted = Accepted { regression: open.iter().map(acceptance).collect() };
    accepted.append_to(&options.results)?;
    accepted.regression.iter().for_each(|one| say!("accepted {} on {}, since {}", one.tool, one.kernel, one.run));
    Ok(())
}
