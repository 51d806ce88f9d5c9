//! The runs of one machine on one workload, in order, and what changed along them.

mod accepted;
mod archive;
mod steps;

pub use accepted::{Acceptance, Accepted};
pub use archive::{Archive, Run, UnreadFile};
pub use steps::Step;

use crate::compare::{self, Change, Floor};
use crate::problem::Dataset;
use crate::results::Row;
use std::collections::BTreeMap;

pub struct History<'a> {
    pub machine: &'a str,
    /// The data set, and the options that change what is timed.
    pub workload: String,
    pub dataset: Dataset,
    /// Oldest first, and never empty.
    pub runs: Vec<&'a Run>,
    /// Oldest first.
    pub steps: Vec<Step<'a>>,
    /// All verdicts on the last run.
    pub latest_changes: Vec<Change<'a>>,
    /// Its machine has gone on to a newer revision of the kernels, so no run will be added.
    pub has_ended: bool,
}

impl<'a> History<'a> {
    /// The one with the newest run comes first.
    pub fn all_in(archive: &'a Archive, floor: Floor) -> Vec<Self> {
        let mut groups: BTreeMap<(&str, String), (Dataset, Vec<&Run>)> = BTreeMap::new();
        for run in &archive.runs {
            for dataset in run.results.datasets() {
                let workload = run.results.workload(dataset);
                groups.entry((&run.results.machine.name, workload)).or_insert((dataset, Vec::new())).1.push(run);
            }
        }
        let history = |((machine, workload), (dataset, runs)): (_, (_, Vec<_>))| {
            let (steps, latest_changes) = steps::find(&runs, dataset, &archive.accepted, floor);
            let has_ended = runs.last().is_some_and(|last| archive.runs.iter().any(|run| run.supersedes(last)));
            Self { machine, workload, dataset, runs, steps, latest_changes, has_ended }
        };
        let mut histories: Vec<Self> = groups.into_iter().map(history).collect();
        histories.sort_by_key(|history| std::cmp::Reverse(history.latest().started));
        histories
    }

    pub fn last(&self) -> usize {
        self.runs.len() - 1
    }

    pub fn latest(&self) -> &'a Run {
        self.runs[self.last()]
    }

    pub fn name(&self) -> String {
        format!("{}: {}", self.machine_name(), self.workload)
    }

    pub fn machine_name(&self) -> &'a str {
        if self.machine.is_empty() { "unnamed" } else { self.machine }
    }

    /// The faults that a later run can close. The worst comes first.
    pub fn open(&self) -> Vec<&Step<'a>> {
        if self.has_ended { Vec::new() } else { self.unresolved() }
    }

    /// The faults that were neither gone nor accepted at its last run. The worst comes first.
    pub fn unresolved(&self) -> Vec<&Step<'a>> {
        let mut open: Vec<&Step> = self.steps.iter().filter(|step| step.open).collect();
        open.sort_by(|one, other| other.size().total_cmp(&one.size()));
        open
    }

    /// What differs between the last two runs, beside their commits.
    pub fn latest_notes(&self) -> Vec<String> {
        let [.., previous, latest] = self.runs[..] else { return Vec::new() };
        compare::notes(&previous.results, &latest.results, &self.latest_changes)
    }

    /// Whether the file may have been a run of this history, as far as it can be read.
    pub fn may_own(&self, file: &UnreadFile) -> bool {
        file.results.as_ref().is_none_or(|run| {
            run.machine.name == self.machine && run.datasets().iter().all(|one| run.workload(*one) == self.workload)
        })
    }

    pub fn rows(&self, run: usize) -> impl Iterator<Item = &'a Row> {
        self.runs[run].results.results.iter().filter(|row| row.dataset == self.dataset)
    }
}
