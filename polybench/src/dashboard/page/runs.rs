//! The list of a history's runs.

use super::labels::Labels;
use crate::compare;
use crate::dashboard::means;
use crate::dashboard::view::View;
use crate::results::distinct;
use minijinja::{Value, context};

pub fn contents(labels: &Labels, view: View) -> Value {
    let (grid, history) = (view.grid, view.grid.history);
    let means: Vec<_> = view.tools_but_baseline().map(|tool| means::over_baseline(grid, tool)).collect();
    let results = |run: usize| &history.runs[run].results;
    let line = |at: usize| {
        let (previous, steps) = (at.checked_sub(1), || history.steps.iter().filter(|step| step.at == at));
        context! {
            run => labels.runs[at],
            previous => previous.map(|previous| &labels.runs[previous]),
            notes => previous.map(|previous| compare::setup_notes(results(previous), results(at))),
            kernels => distinct(history.rows(at).map(|row| &row.kernel)).len(),
            regressed => steps().filter(|step| step.change.verdict.is_regression()).count(),
            improved => steps().filter(|step| step.change.is_credited()).count(),
            failed => history.rows(at).filter(|row| row.failed()).count(),
            means => means.iter().map(|means| means[at].map(|mean| mean.value)).collect::<Value>(),
        }
    };
    context! {
        tools => labels.of_tools(view.tools_but_baseline()),
        lines => (0..history.runs.len()).rev().map(line).collect::<Value>(),
    }
}
