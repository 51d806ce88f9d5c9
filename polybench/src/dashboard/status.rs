//! The verdict on the whole site: on every history, and on the files that could not be read.

use super::grid::{Grid, Role};
use crate::compare;
use crate::history::{History, Step, UnreadFile};
use std::time::{Duration, SystemTime};

pub struct Status<'a> {
    /// The one with the newest run comes first.
    grids: &'a [Grid<'a>],
    files: &'a [UnreadFile],
    stale_age: Duration,
}

impl<'a> Status<'a> {
    pub fn new(grids: &'a [Grid<'a>], files: &'a [UnreadFile], stale_age: Duration) -> Self {
        Self { grids, files, stale_age }
    }

    /// By the newest run, not by the clock. A retired machine's last night must not keep the verdict in doubt.
    fn is_recent(&self, time: SystemTime) -> bool {
        let age = |newest: &Grid| newest.history.latest().started.duration_since(time).unwrap_or_default();
        self.grids.first().map(age).unwrap_or_default() <= self.stale_age
    }

    /// Whether its last run counts towards the verdict.
    pub fn is_current(&self, history: &History) -> bool {
        !history.has_ended && self.is_recent(history.latest().started)
    }

    fn current_grids(&self) -> impl Iterator<Item = &'a Grid<'a>> {
        self.grids.iter().filter(|grid| self.is_current(grid.history))
    }

    /// The recent files that may hold the last night of some history.
    pub fn unread(&self) -> impl Iterator<Item = &'a UnreadFile> {
        let is_superseded = |file: &UnreadFile| {
            let mut owners = self.grids.iter().map(|grid| grid.history).filter(|one| one.may_own(file)).peekable();
            owners.peek().is_some() && owners.all(|one| one.has_ended || one.latest().started > file.started)
        };
        self.files.iter().filter(move |file| self.is_recent(file.started) && !is_superseded(file))
    }

    /// The class to show it in, and its words.
    pub fn headline(&self) -> (&'static str, String) {
        let open: Vec<&Step> = self.grids.iter().flat_map(|grid| grid.history.open()).collect();
        let regressions = open.iter().filter(|step| step.change.verdict.is_regression()).count();
        // A row that has never worked stays open through the runs that leave it out.
        let failing = self.current_grids().map(failures_of_tools_under_test).sum::<usize>().max(open.len());
        if regressions > 0 {
            ("bad", format!("✕ {regressions} open regression{}", if regressions > 1 { "s" } else { "" }))
        } else if self.unread().next().is_some() {
            ("unsure", "? A recent run is unfinished or unreadable".to_owned())
        } else if self.current_grids().any(|grid| compare::is_undecided(&grid.history.latest_changes)) {
            ("unsure", "? Undecided".to_owned())
        } else if failing > 0 {
            ("unsure", format!("No open regression, but {failing} failing"))
        } else if self.grids.iter().all(|grid| grid.history.has_ended || grid.history.runs.len() == 1) {
            ("", "First run: nothing to compare with yet".to_owned())
        } else {
            ("good", "✓ No open regression".to_owned())
        }
    }
}

fn failures_of_tools_under_test(grid: &Grid) -> usize {
    let tools = (0..grid.tools.len()).filter(|tool| grid.tools[*tool].role != Role::Peer);
    tools.flat_map(|tool| grid.current_cells(tool)).filter(|cell| cell.row.failed()).count()
}
