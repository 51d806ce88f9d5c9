//! `polyopt reproduce`.

mod claims;
mod differences;
mod estimate;
mod figures;
mod paper;
mod protocol;
mod report;
mod shelf;
mod tables;

use crate::bench::{self, MOST_THREADS};
use crate::generated::{Generated, Kind};
use crate::problem::Dataset;
use crate::results::{self, DEFAULT_FOLDER, Results, Row};
use crate::usage::UsageError;
use crate::{console, say, summary};
use anyhow::Result;
use clap::value_parser;
use figures::Figures;
use protocol::Protocol;
use std::fs;
use std::path::{Path, PathBuf};

const REPRODUCTION: Kind = Kind { name: "a reproduction", list: ".reproduced" };
const RUN_FILE: &str = "measured.json";

#[derive(clap::Args)]
pub struct Options {
    /// A built-in paper, or a TOML file that describes one [default: list the built-in papers]
    paper: Option<String>,
    /// Scale the run down, or up [default: the paper's]
    #[arg(long, value_enum, ignore_case = true, requires = "paper")]
    dataset: Option<Dataset>,
    /// Only these kernels [default: the paper's]
    #[arg(long, value_name = "KERNEL,..", value_delimiter = ',')]
    kernels: Vec<String>,
    /// Samples for each row [default: the paper's]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    runs: Option<u32>,
    /// The most threads for any tool [default: this machine's cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_THREADS.into()))]
    threads: Option<u32>,
    /// Also measure these tools of `polyopt bench`, such as polyopt,polyopt@2
    #[arg(long, value_name = "TOOL,..", value_delimiter = ',')]
    also: Vec<String>,
    /// The folder for the measurements and the report [default: results/reproductions/TIME-PAPER-DATASET]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Go on with the run in --out, or else the newest of this paper and data set; give its options again
    #[arg(long, requires = "paper")]
    resume: bool,
    /// Say how long it would take, and stop
    #[arg(long, requires = "paper")]
    estimate: bool,
    /// Print the paper's file, to begin your own from, and stop
    #[arg(long, requires = "paper", conflicts_with_all = ["estimate", "resume"])]
    print: bool,
    /// Stop a compiler or a program after this long [default: 900, or five times the longest published time]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// The commit of the compiler under test [default: polyopt's own]
    #[arg(long)]
    commit: Option<String>,
    /// The machine's name in the results [default: its CPU and number of cores]
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    /// The executable behind the polyopt tools [default: this one]
    #[arg(long, value_name = "FILE", env = "POLYOPT_BIN")]
    polyopt: Option<PathBuf>,
}

/// Returns whether no row failed that the paper has a time for. A claim that does not hold is a finding, not a failure.
pub fn run(options: &Options) -> Result<bool> {
    let Some(wanted) = &options.paper else {
        console::print(&shelf::listing()?)?;
        return Ok(true);
    };
    let source = shelf::find(wanted)?;
    if options.print {
        console::print(&source.text)?;
        return Ok(true);
    }
    let paper = source.paper()?;
    let protocol = Protocol::new(&paper, options)?;
    let subject = format!("{}-{}", source.name, protocol.dataset.name());
    let folder = options.out.clone().map_or_else(|| default_folder(&subject, options.resume), Ok)?;
    let path = folder.join(RUN_FILE);
    let bench_options = protocol.bench_options(&path, options);
    let entrants = bench::entrants(&bench_options)?;
    let plan =
        || Ok::<_, anyhow::Error>(estimate::describe(&protocol, &entrants, &kept_rows(&path, &protocol, options)?));
    if options.estimate {
        console::print(&plan()?)?;
        return Ok(true);
    }

    // Opened first: it keeps a second run out, and a file in the way should not cost hours of measuring.
    let mut outputs = Generated::open(&folder, REPRODUCTION)?;
    outputs.ensure_replaceable(report::FILES)?;
    say!("{}", plan()?.trim_end());
    let results = bench::measure(bench_options)?;

    let figures = Figures::new(&protocol, &results);
    for (name, contents) in report::FILES.into_iter().zip(report::files(&figures)?) {
        outputs.add(name, contents)?;
    }
    outputs.publish()?;
    console::print(&report::for_terminal(&figures))?;
    summary::remarks(&results).lines().filter(|line| !line.starts_with("unavailable")).for_each(|line| say!("{line}"));
    say!("wrote {} in {}", report::FILES.join(", "), folder.display());
    Ok(!figures.has_new_failure())
}

/// A new one for each run, so that none replaces hours of another's measurements.
fn default_folder(subject: &str, resume: bool) -> Result<PathBuf> {
    let parent = Path::new(DEFAULT_FOLDER).join("reproductions");
    if !resume {
        return Ok(parent.join(format!("{}-{subject}", results::now().replace(':', ""))));
    }
    let names = fs::read_dir(&parent).into_iter().flatten().flatten().flat_map(|entry| entry.file_name().into_string());
    let is_of_subject = |name: &String| name.split_once("Z-").is_some_and(|(_, rest)| rest == subject);
    let newest =
        names.filter(is_of_subject).map(|name| parent.join(name)).filter(|run| run.join(RUN_FILE).exists()).max();
    let problem = || format!("{} has no run of {subject}", parent.display());
    Ok(newest.ok_or_else(|| UsageError::new(problem(), "give the run's --dataset, or name its folder with -o"))?)
}

/// The rows that need not be measured again.
fn kept_rows(path: &Path, protocol: &Protocol, options: &Options) -> Result<Vec<Row>> {
    let earlier = path.exists().then(|| Results::load(path)).transpose()?;
    let refuse = |problem: &str, hint| Err(UsageError::new(format!("{} {problem}", path.display()), hint).into());
    match earlier {
        None if options.resume => refuse("does not exist", "give the options that the run began with, or no --resume"),
        Some(run) if options.resume && run.settings != serde_json::to_value(&protocol.settings)? => {
            refuse("was run with other options", "give the options that the run began with, and --resume")
        }
        Some(run) if options.resume => Ok(run.results),
        Some(run) if run.unfinished && !run.results.is_empty() && !options.estimate => {
            refuse("holds an unfinished run", "add --resume to go on with it, or remove it to begin again")
        }
        _ => Ok(Vec::new()),
    }
}
