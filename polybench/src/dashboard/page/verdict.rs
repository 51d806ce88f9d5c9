//! The top of every overview: the site's verdict, all open regressions, and each history's last run.

use super::labels::Labels;
use super::steps;
use crate::compare;
use crate::dashboard::status::Status;
use crate::dashboard::view::{Page, View};
use crate::history::Step;
use minijinja::{Value, context};

/// The history with the newest run comes first.
pub fn contents(status: &Status, histories: &[Labels]) -> Value {
    let (class, headline) = status.headline();
    let (ended, running): (Vec<&Labels>, Vec<_>) = histories.iter().partition(|one| one.grid.history.has_ended);
    context! {
        class,
        headline,
        open => unresolved(&running),
        left_open => unresolved(&ended),
        unread => status.unread().map(|file| file.file.as_str()).collect::<Value>(),
        nights => histories.iter().map(|labels| night(status, labels)).collect::<Value>(),
    }
}

/// The worst comes first.
fn unresolved(histories: &[&Labels]) -> Value {
    let mut faults: Vec<(&Labels, &Step)> = histories
        .iter()
        .flat_map(|labels| labels.grid.history.unresolved().into_iter().map(move |step| (*labels, step)))
        .collect();
    faults.sort_by(|(_, one), (_, other)| other.size().total_cmp(&one.size()));
    faults.into_iter().map(|(labels, step)| steps::entry(labels, View::whole(labels.grid), step)).collect()
}

fn night(status: &Status, labels: &Labels) -> Value {
    let (view, history) = (View::whole(labels.grid), labels.grid.history);
    context! {
        history => history.name(),
        path => view.path(Page::Overview),
        compare_path => view.path(Page::SideBySide),
        is_current => status.is_current(history),
        has_open => !history.open().is_empty(),
        is_undecided => compare::is_undecided(&history.latest_changes),
        run => labels.runs[history.last()],
        previous => history.last().checked_sub(1).map(|run| &labels.runs[run]),
        counts => compare::counts(&history.latest_changes),
    }
}
