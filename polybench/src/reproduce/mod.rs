//! `polyopt reproduce`.

mod claims;
mod differences;
mod estimate;
mod figures;
mod options;
mod paper;
mod protocol;
mod report;
mod source;
mod tables;

pub use options::Options;

use crate::bench;
use crate::generated::{Generated, Kind};
use crate::results::{self, DEFAULT_FOLDER, Results, Row};
use crate::usage::UsageError;
use crate::{console, say, summary};
use anyhow::Result;
use figures::Figures;
use protocol::Protocol;
use report::RUN_FILE;
use std::fs;
use std::path::{Path, PathBuf};

const REPRODUCTION: Kind = Kind { name: "a reproduction", list: ".reproduced" };

/// Returns whether no row failed that the paper has a time for. A claim that does not hold is a finding, not a failure.
pub fn run(options: &Options) -> Result<bool> {
    let Some(wanted) = &options.paper else {
        console::print(&source::listing()?)?;
        return Ok(true);
    };
    let source = source::find(wanted)?;
    if options.print {
        console::print(&source.text)?;
        return Ok(true);
    }
    let paper = source.paper()?;
    let protocol = Protocol::new(&paper, options)?;
    let suite = if options.suite.is_some() { "-suite" } else { "" };
    let subject = format!("{}-{}{suite}", source.name, protocol.dataset.name());
    let folder = options.out.clone().map_or_else(|| default_folder(&subject, options.resume), Ok)?;
    let path = folder.join(RUN_FILE);
    let bench_options = protocol.bench_options(&path, options);
    let configs = bench::configurations(&bench_options)?;
    let plan =
        || Ok::<_, anyhow::Error>(estimate::describe(&protocol, &configs, &kept_rows(&path, &protocol, options)?));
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
    Ok(newest.ok_or_else(|| {
        UsageError::new(problem(), "give the run's --dataset and --suite, or name its folder with -o")
    })?)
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
