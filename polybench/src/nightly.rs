//! `polyopt nightly`.

use crate::bench::{self, Settings};
use crate::compare::{self, ENOUGH_SAMPLES, Format};
use crate::history::{Archive, History, Step};
use crate::results::{self, DEFAULT_FOLDER};
use crate::summary::{self, Table};
use crate::usage::UsageError;
use crate::{console, dashboard, files, say};
use anyhow::{Context, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(mut_arg("runs", |runs| runs.help(format!("Samples for each row, at least {ENOUGH_SAMPLES} [default: {ENOUGH_SAMPLES}]"))))]
pub struct Options {
    #[command(flatten)]
    settings: Settings,
    /// The folder of results files, which gets one more
    #[arg(long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    results: PathBuf,
    #[command(flatten)]
    site: dashboard::SiteOptions,
    /// What to print
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    /// Exit with 0, not 1, if rows cannot be decided or half are too noisy, and no regression is open
    #[arg(long)]
    allow_undecided: bool,
    /// The executable behind the polyopt tools [default: this one]
    #[arg(long, value_name = "FILE", env = "POLYOPT_BIN")]
    polyopt: Option<PathBuf>,
}

/// Returns whether no regression is open.
pub fn run(options: Options) -> Result<bool> {
    let Options { settings, results: folder, site, format, allow_undecided, polyopt } = options;
    let settings = with_enough_samples(settings)?;
    // A mistake here should not cost a night's measurements.
    dashboard::check_folder(&site.out)?;
    // Two runs at once would also spoil each other's times.
    let _lock = files::lock(&folder.join(".nightly.lock"))?;

    let path = results::unused_path(&folder, &results::now(), &settings.dataset.unwrap_or_default().name());
    let tables = if format == Format::Markdown { summary::Format::Markdown } else { summary::Format::Table };
    bench::run(bench::Options::recording(settings, path.clone(), polyopt, tables))?;

    let archive = Archive::load(&folder)?;
    let histories = History::all_in(&archive, site.floor);
    dashboard::build(&archive, &histories, &site)?;
    let history = histories.iter().find(|history| path.ends_with(&history.latest().file)).with_context(|| {
        format!("{} is not the newest run of its history\n  hint: check this machine's clock", path.display())
    })?;
    console::print(&report(history, format))?;
    // Another machine's regression is not this job's to fail on.
    for other in histories.iter().filter(|other| !std::ptr::eq(*other, history) && !other.open().is_empty()) {
        say!("note: a regression is open in another history, {}", other.name());
    }
    if history.runs.len() == 1 {
        let has_ended_here = |other: &&History| other.has_ended && other.machine == history.machine;
        for other in histories.iter().filter(has_ended_here).filter(|other| !other.unresolved().is_empty()) {
            say!("note: a regression was left open in {}, whose kernels have since changed", other.name());
        }
    }
    if !history.open().is_empty() {
        say!("hint: accept a known regression with polyopt accept KERNEL --reason TEXT");
        return Ok(false);
    }
    if !allow_undecided {
        compare::ensure_decided(&history.latest_changes)?;
    }
    Ok(true)
}

fn with_enough_samples(settings: Settings) -> Result<Settings, UsageError> {
    match settings.runs.unwrap_or(ENOUGH_SAMPLES) {
        runs @ ENOUGH_SAMPLES.. => Ok(Settings { runs: Some(runs), ..settings }),
        runs => Err(UsageError::new(
            format!("{runs} samples are too few to tell a regression from noise"),
            format!("use --runs {ENOUGH_SAMPLES} or more, or else polyopt bench"),
        )),
    }
}

fn report(history: &History, format: Format) -> String {
    let comparison = if history.runs.len() > 1 {
        let title = format!("{} against the runs before it", history.latest().results.title());
        format!("\n{}", compare::render(&title, &history.latest_changes, &history.latest_notes(), format))
    } else {
        let load =
            history.latest().results.load_warning().map(|warning| format.paragraph(&format!("Note: {warning}.")));
        let first = "This is the first run on this machine and data set, so there is nothing to compare.";
        load.unwrap_or_default() + &format.paragraph(first)
    };
    let open = history.open();
    if open.is_empty() { comparison } else { format!("{comparison}\n{}", format.table(&open_table(history, &open))) }
}

fn open_table(history: &History, open: &[&Step]) -> Table {
    let header = ["kernel", "tool", "verdict", "change", "good commit", "bad commit", "good run"];
    let mut table = Table::new("Open regressions".to_owned(), header.map(str::to_owned).into_iter());
    for step @ Step { from, at, change, .. } in open {
        let (good, bad) = (from.map(|from| history.runs[from]), history.runs[*at]);
        let cells = [
            Some(change.key.kernel.to_owned()),
            Some(change.key.label()),
            Some(change.verdict.to_string()),
            step.shift().map(|shift| compare::percent(shift.estimate)),
            good.map(|run| run.results.short_commit().to_owned()),
            Some(bad.results.short_commit().to_owned()),
            good.map(|run| run.file.clone()),
        ];
        table.add(cells.into_iter().map(|cell| cell.unwrap_or_else(|| "-".to_owned())));
    }
    table
}
