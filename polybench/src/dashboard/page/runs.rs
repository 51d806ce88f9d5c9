//! The list of a history's runs, and the runs to choose from for a look side by side.

use super::Shared;
use crate::dashboard::grid::Grid;
use crate::dashboard::links::View;
use minijinja::{Value, context};

pub(super) fn contents(shared: &Shared, view: View) -> Value {
    let (grid, history) = (shared.grid, shared.grid.history);
    let rivals = || view.tools().filter(|tool| *tool != grid.baseline);
    let line = |at: usize| {
        let steps = || history.course.steps.iter().filter(|step| step.at == at);
        context! {
            run => shared.runs[at],
            previous => at.checked_sub(1).map(|previous| &shared.runs[previous]),
            regressed => steps().filter(|step| step.change.verdict.is_regression()).count(),
            improved => steps().filter(|step| step.change.verdict.is_improvement()).count(),
            failed => history.rows(at).filter(|row| row.failed()).count(),
            means => rivals().map(|tool| grid.mean(tool, at)).collect::<Value>(),
        }
    };
    context! {
        rivals => rivals().map(|tool| shared.tools[tool].clone()).collect::<Value>(),
        lines => (0..history.runs.len()).rev().map(line).collect::<Value>(),
    }
}

pub fn of_all_histories(grids: &[Grid]) -> Value {
    let group = |grid: &Grid| {
        let runs = grid.history.runs.iter().zip(&grid.run_ids).rev();
        let runs = runs.map(
            |(run, id)| context! { id, date => run.date(), commit => run.results.short_commit(), file => run.file },
        );
        context! { name => format!("{}: {}", grid.history.machine, grid.history.workload), runs => runs.collect::<Value>() }
    };
    grids.iter().map(group).collect()
}

pub fn side_by_side(view: View, all_runs: &Value) -> Value {
    let tools = view.grid.tools.iter().enumerate();
    let hidden = tools.filter(|(tool, _)| view.tools().all(|shown| shown != *tool)).map(|(_, tool)| tool.label());
    context! { histories => all_runs, hidden_tools => hidden.collect::<Value>() }
}
