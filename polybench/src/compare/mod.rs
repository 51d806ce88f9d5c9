//! `polyopt compare`.

mod comparator;
mod conclusion;
mod drift;
mod notes;
mod rank_test;
mod report;
mod verdict;

pub use comparator::{Comparator, Floor, RowPair};
pub use conclusion::{ENOUGH_SAMPLES, counts, ensure_decided, is_undecided};
pub use notes::{hardware, notes, setup_notes};
pub use rank_test::Shift;
pub use report::{Format, percent, render};
pub use verdict::{Change, Verdict};

use crate::console;
use crate::results::{Key, Results, Row, distinct};
use crate::usage::{UsageError, narrow};
use anyhow::{Result, bail, ensure};
use std::path::PathBuf;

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
    /// Exit with 0, not 1, if rows cannot be decided or half are too noisy, and none has regressed
    #[arg(long)]
    allow_undecided: bool,
}

/// Returns whether nothing has regressed.
pub fn run(options: &Options) -> Result<bool> {
    let (old, new) = (Results::load_measured(&options.old)?, Results::load_measured(&options.new)?);
    ensure_comparable(options, &old, &new)?;
    let pair = |key| RowPair { key, old: Some(&old), new: &new };
    let pairs: Vec<RowPair> = chosen_keys(options, &old, &new)?.into_iter().map(pair).collect();
    let mut changes = Comparator::new(options.floor).compare(&pairs);
    // The very same samples are one measurement, which cannot differ from itself however short it is.
    for change in changes.iter_mut().filter(|change| change.verdict == Verdict::TooFewSamples) {
        if change.old.zip(change.new).is_some_and(|(old, new)| old.is_timed() && old.seconds == new.seconds) {
            change.verdict = Verdict::Same;
        }
    }

    let title = format!("From {} to {}", old.title(), new.title());
    console::print(&render(&title, &changes, &notes(&old, &new, &changes), options.format))?;
    if changes.iter().any(Change::is_fault) {
        return Ok(false);
    }
    if !options.allow_undecided {
        ensure_decided(&changes)?;
    }
    Ok(true)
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
