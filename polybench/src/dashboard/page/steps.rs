//! Regressions and improvements, as the templates list them.

use super::labels::{Labels, slower_or_faster, times};
use crate::compare::Shift;
use crate::dashboard::view::{Page, View};
use crate::history::Step;
use minijinja::{Value, context};
use std::cmp::Reverse;

/// The newest run's come first, and of one run's the worst.
pub fn list(labels: &Labels, view: View, wanted: impl Fn(&Step) -> bool) -> impl Iterator<Item = Value> {
    let mut steps: Vec<&Step> = labels.grid.history.steps.iter().filter(|step| wanted(step)).collect();
    steps.sort_by(|one, other| other.size().total_cmp(&one.size()));
    steps.sort_by_key(|step| Reverse(step.at));
    steps.into_iter().map(move |step| entry(labels, view, step))
}

pub fn entry(labels: &Labels, view: View, step: &Step) -> Value {
    let Step { from, at, change, accepted, open, .. } = step;
    let amount = |shift: Option<Shift>| shift.map(|shift| slower_or_faster(shift.estimate));
    let (now, at_first) = (amount(step.shift()), amount(change.shift));
    // An estimate that differs only by noise is no news.
    let has_moved =
        step.shift().zip(change.shift).is_some_and(|(now, first)| now.high < first.low || first.high < now.low);
    context! {
        history => labels.grid.history.name(),
        kernel => change.key.kernel,
        path => view.path(Page::Kernel(change.key.kernel)),
        compare_path => view.path(Page::SideBySide),
        tool => change.key.label(),
        change => now.unwrap_or_else(|| change.verdict.to_string()),
        at_first => at_first.filter(|_| has_moved),
        interval => step.shift().map(interval),
        size => step.size().clamp(-1e3, 1e3),
        improvement => change.verdict.is_improvement(),
        recovered => change.is_fault() && !open,
        caveats => change.caveats,
        old => from.map(|from| &labels.runs[from]),
        new => labels.runs[*at],
        log => from.and_then(|from| log_address(labels, from, *at)),
        accepted,
    }
}

/// In the direction of the estimate.
fn interval(Shift { estimate, low, high, .. }: Shift) -> String {
    let [least, most] = if estimate > 0.0 { [low, high] } else { [-high, -low] }.map(|end| times(end.exp()));
    format!("{least} to {most}")
}

/// The repository's page of the commits between two runs.
fn log_address(labels: &Labels, from: usize, to: usize) -> Option<String> {
    let [old, new] = [from, to].map(|run| &labels.grid.history.runs[run].results.commit);
    let is_hash = |commit: &str| commit.len() >= 7 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    let repository = labels.repository.filter(|_| old != new && is_hash(old) && is_hash(new))?;
    Some(format!("{repository}/compare/{old}...{new}"))
}
