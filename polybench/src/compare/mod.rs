//! `polyopt compare`.

mod drift;
mod rank_test;
mod report;
mod verdict;

pub use report::{Format, render};
pub use verdict::{Arbiter, Change, Floor, Question, Verdict, percent};

use crate::console;
use crate::results::{Key, Results, Row, distinct};
use crate::usage::{UsageError, narrow};
use anyhow::{Result, bail, ensure};
use std::path::PathBuf;

/// With this many on each side, one change among 4,600 comparisons can be significant.
pub const ENOUGH_SAMPLES: u32 = 10;

#[derive(clap::Args)]
pub struct Options {
    /// The results file of the earlier run
    #[arg(value_name = "OLD.json")]
    old: PathBuf,
    /// The results file of the later run
    #[arg(value_name = "NEW.json")]
    new: PathBuf,
    /// Compare only these kernels
    #[arg(long, value_name = "KERNEL,..", value_delimiter = ',')]
    kernels: Vec<String>,
    /// Compare only these tools, named as in the table; the peers still show the machine's drift
    #[arg(long, value_name = "TOOL,..", value_delimiter = ',')]
    tools: Vec<String>,
    #[command(flatten)]
    floor: Floor,
    /// What to print
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    /// Compare runs whose machines have different names
    #[arg(long)]
    across_machines: bool,
    /// Exit with 0, not 1, if some rows cannot be decided and none has regressed
    #[arg(long)]
    allow_undecided: bool,
}

/// Returns whether nothing has regressed.
pub fn run(options: &Options) -> Result<bool> {
    let (old, new) = (Results::load_measured(&options.old)?, Results::load_measured(&options.new)?);
    ensure_comparable(options, &old, &new)?;
    let ask = |key| Question { key, old: Some(&old), new: &new };
    let questions: Vec<Question> = chosen_keys(options, &old, &new)?.into_iter().map(ask).collect();
    let mut changes = Arbiter::new(options.floor).answer(&questions);
    // The very same samples are one measurement, which cannot differ from itself however short it is.
    for change in changes.iter_mut().filter(|change| change.verdict == Verdict::TooFewSamples) {
        if change.old.zip(change.new).is_some_and(|(old, new)| old.is_timed() && old.seconds == new.seconds) {
            change.verdict = Verdict::Same;
        }
    }

    let title = format!("From {} to {}", old.title(), new.title());
    console::print(&render(&title, &changes, &notes(&old, &new, &changes), options.format))?;
    if changes.iter().any(|change| change.verdict.is_regression()) {
        return Ok(false);
    }
    if !options.allow_undecided {
        ensure_decided(&changes, ", or pass --allow-undecided")?;
    }
    Ok(true)
}

pub fn ensure_decided(changes: &[Change], other_advice: &str) -> Result<()> {
    let undecided = changes.iter().filter(|change| change.verdict.is_undecided()).count();
    ensure!(
        undecided == 0,
        "{undecided} of {} rows cannot be decided\n  hint: measure both sides with the same sizes and --runs \
         {ENOUGH_SAMPLES} or more{other_advice}",
        changes.len()
    );
    Ok(())
}

fn ensure_comparable(options: &Options, old: &Results, new: &Results) -> Result<()> {
    let (old_path, new_path) = (options.old.display(), options.new.display());
    let names = |run: &Results| run.datasets().iter().map(|dataset| dataset.name()).collect::<Vec<_>>().join(", ");
    if !old.datasets().iter().any(|dataset| new.datasets().contains(dataset)) {
        let (old, new) = (names(old), names(new));
        bail!("{old_path} has the data set {old}, and {new_path} has {new}\n  hint: measure both with one --dataset");
    }
    let (old, new) = (&old.machine.name, &new.machine.name);
    ensure!(
        old == new || options.across_machines,
        "{old_path} is from the machine {old:?}, and {new_path} from {new:?}\n  hint: measure both on one machine, or \
         pass --across-machines"
    );
    Ok(())
}

fn chosen_keys<'a>(options: &Options, old: &'a Results, new: &'a Results) -> Result<Vec<Key<'a>>, UsageError> {
    let mut keys = distinct(old.results.iter().chain(&new.results).map(Row::key));
    narrow(&mut keys, "kernel", &options.kernels, |key| key.kernel.to_owned())?;
    narrow(&mut keys, "tool", &options.tools, Key::label)?;
    Ok(keys)
}

/// What else differs between the runs, and may be the cause of a change.
pub fn notes(old: &Results, new: &Results, changes: &[Change]) -> Vec<String> {
    let mut notes = Vec::new();
    let hardware = |run: &Results| {
        // Virtual machines give several generations of a CPU one name.
        let caches = run.machine.caches.iter().map(|(level, size)| format!(", {level} {size}"));
        format!("{} with {} cores{}", run.machine.cpu, run.machine.cores, caches.collect::<String>())
    };
    if old.machine.name != new.machine.name {
        notes.push(format!("the machines differ: {}, then {}.", old.machine.name, new.machine.name));
    } else if hardware(old) != hardware(new) {
        notes.push(format!("the machine's hardware differs: {}; then {}.", hardware(old), hardware(new)));
    }
    if old.variant() != new.variant() {
        let options = |run: &Results| Some(run.variant().join(", ")).filter(|text| !text.is_empty());
        let [old, new] = [old, new].map(|run| options(run).unwrap_or_else(|| "the defaults".to_owned()));
        notes.push(format!("the options differ: {old}, then {new}."));
    }
    for (name, after) in &new.tools {
        let Some(before) = old.tools.get(name).filter(|before| *before != after) else { continue };
        notes.push(match (&before.version, &after.version) {
            (Some(before), Some(after)) if before != after => format!("{name} went from {before} to {after}."),
            _ => format!("the commands or flags of {name} differ."),
        });
    }
    let unfinished = [("old", old), ("new", new)].into_iter().filter(|(_, run)| run.unfinished);
    notes.extend(unfinished.map(|(which, _)| format!("the {which} run is unfinished.")));
    if changes.iter().any(|change| change.shift.is_some()) && changes.iter().all(|change| change.drift.is_none()) {
        notes.push("no unchanged peer shows the machine's drift, so a change may be the machine's.".to_owned());
    }
    notes
}
