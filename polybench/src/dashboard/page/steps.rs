//! Regressions and improvements, as the templates list them.

use super::Shared;
use crate::dashboard::links::{Page, View};
use crate::history::Step;
use minijinja::{Value, context};

impl Shared<'_> {
    /// Newest first.
    pub(super) fn steps(&self, view: View, wanted: impl Fn(&Step) -> bool) -> impl Iterator<Item = Value> {
        let steps = self.grid.history.course.steps.iter().rev();
        steps.filter(move |step| wanted(step)).map(move |step| self.step(view, step))
    }

    fn step(&self, view: View, Step { from, at, change, accepted, open }: &Step) -> Value {
        context! {
            kernel => change.key.kernel,
            path => view.path(Page::Kernel(change.key.kernel)),
            tool => change.key.label(),
            verdict => change.verdict.to_string(),
            regression => change.verdict.is_regression(),
            shift => change.shift.map(|shift| shift.estimate),
            amount => change.amount(),
            interval => change.interval(),
            old => from.map(|from| &self.runs[from]),
            new => self.runs[*at],
            log => from.and_then(|from| self.log_address(from, *at)),
            accepted,
            open,
        }
    }

    /// The repository's page of the commits between two runs.
    fn log_address(&self, from: usize, to: usize) -> Option<String> {
        let [old, new] = [from, to].map(|run| &self.grid.history.runs[run].results.commit);
        let is_hash = |commit: &str| commit.len() >= 7 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        let repository = self.repository.filter(|_| old != new && is_hash(old) && is_hash(new))?;
        Some(format!("{repository}/compare/{old}...{new}"))
    }
}
