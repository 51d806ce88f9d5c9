//! The runs of one machine on one workload, in order, and what changed along them.

mod accepted;
mod archive;
mod steps;

pub use accepted::{Acceptance, Accepted};
pub use archive::{Archive, Run};
pub use steps::{Course, Step};

use crate::compare::Floor;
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
    pub course: Course<'a>,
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
            let course = Course::follow(&runs, dataset, &archive.accepted, floor);
            Self { machine, workload, dataset, runs, course }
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

    pub fn rows(&self, run: usize) -> impl Iterator<Item = &'a Row> {
        self.runs[run].results.results.iter().filter(|row| row.dataset == self.dataset)
    }
}
