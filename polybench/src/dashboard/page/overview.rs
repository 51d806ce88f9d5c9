//! A history's first page: its means, its last changes and failures, and its kernels, worst first.

use super::labels::{Labels, times};
use super::{figure, steps};
use crate::chart::{self, Line};
use crate::dashboard::grid::{Cell, Grid};
use crate::dashboard::means::{self, Mean};
use crate::dashboard::view::{Page, View};
use crate::history::Step;
use anyhow::Result;
use minijinja::{Value, context};

const MOST_EARLIER_STEPS: usize = 20;

/// The lists of changes and failures cover all tools, whatever the view.
pub fn contents(labels: &Labels, view: View) -> Result<Value> {
    let (grid, history, last) = (view.grid, view.grid.history, view.grid.history.last());
    let is_current = |tool: &usize| grid.current_cells(*tool).next().is_some();
    let tools: Vec<usize> = view.tools_but_baseline().filter(is_current).collect();
    let ranked = view.tools().find(is_current).unwrap_or(grid.baseline);
    let means: Vec<(usize, Vec<Option<Mean>>)> =
        view.tools_but_baseline().map(|tool| (tool, means::over_baseline(grid, tool))).collect();
    let line = |(tool, means): &(usize, Vec<Option<Mean>>)| Line {
        tool: *tool,
        values: means.iter().map(|mean| Some(mean.as_ref()?.value)).collect(),
        band: Vec::new(),
    };
    let card = |(tool, means): &(usize, Vec<Option<Mean>>)| {
        let before = last.checked_sub(1).and_then(|run| means[run]);
        context! { tool => labels.tools[*tool], mean => means[last], before }
    };
    // The verdict lists the open ones, and a row that has never worked is among the failures.
    let is_change =
        |step: &Step| !step.open && (step.change.verdict.is_regression() || step.change.verdict.is_improvement());
    let earlier = steps::list(labels, view, |step| step.at < last && is_change(step));
    let first_recent = figure::first_recent_run(history, |_| false);
    Ok(context! {
        notes => history.latest_notes(),
        news => steps::list(labels, view, |step| step.at == last && is_change(step)).collect::<Value>(),
        earlier => earlier.take(MOST_EARLIER_STEPS).collect::<Value>(),
        failures => failures(view),
        ranked => labels.tools[ranked],
        over_best => means::over_best_other(grid, ranked)[last],
        means => means.iter().filter(|(tool, _)| tools.contains(tool)).map(card).collect::<Value>(),
        tools => labels.of_tools(tools.iter().copied()),
        trend_tools => labels.of_tools(view.tools_but_baseline()),
        first_recent,
        trend => figure::timeline(labels, first_recent, means.iter().map(line).collect(), Vec::new(), times)?,
        speedups => speedup_chart(grid, &tools)?,
        has_unchecked => view.tools().flat_map(|tool| grid.current_cells(tool)).any(|cell| cell.row.is_unchecked()),
        kernels => table(labels, view, ranked, &tools),
    })
}

fn failures(view: View) -> Value {
    let grid = view.grid;
    let failure = |&Cell { row, .. }: &Cell| {
        let step = grid.history.steps.iter().rfind(|step| step.change.key == row.key());
        context! {
            kernel => row.kernel,
            path => view.path(Page::Kernel(&row.kernel)),
            tool => row.label(),
            status => row.status,
            message => row.message,
            accepted => step.and_then(|step| step.accepted),
        }
    };
    let cells = View::whole(grid).tools().flat_map(|tool| grid.current_cells(tool));
    cells.filter(|cell| cell.row.failed()).map(failure).collect()
}

fn speedup_chart(grid: &Grid, tools: &[usize]) -> Result<Option<Value>> {
    let row = |(kernel, run): (usize, usize)| {
        let dot = |&tool: &usize| Some((tool, grid.cell(kernel, tool, run)?.speedup?));
        (grid.kernels[kernel], tools.iter().filter_map(dot).collect::<Vec<_>>())
    };
    let rows: Vec<_> = grid.current_kernels().map(row).filter(|(_, dots)| !dots.is_empty()).collect();
    (!rows.is_empty()).then(|| chart::speedups(&rows).map(Value::from_safe_string)).transpose()
}

/// In the order of the speed-up of `ranked` over the best other tool. Its failures come first.
fn table(labels: &Labels, view: View, ranked: usize, tools: &[usize]) -> Value {
    let grid = view.grid;
    let rank = |&(kernel, run): &(usize, usize)| {
        let failed = grid.cell(kernel, ranked, run).is_some_and(|cell| cell.row.failed());
        grid.best_other(kernel, ranked, run).map_or(if failed { 0.0 } else { f64::MAX }, |(_, speedup)| speedup)
    };
    let row = |(kernel, run): (usize, usize)| {
        let cell = |tool: &usize| grid.cell(kernel, *tool, run).map(table_cell);
        let best = grid.best_other(kernel, ranked, run);
        context! {
            name => grid.kernels[kernel],
            path => view.path(Page::Kernel(grid.kernels[kernel])),
            earlier_run => (run < grid.history.last()).then(|| &labels.runs[run]),
            best => best.map(|(tool, speedup)| context! { tool => grid.tools[tool].label(), speedup }),
            base => cell(&grid.baseline),
            cells => tools.iter().map(cell).collect::<Value>(),
        }
    };
    let mut kernels: Vec<(usize, usize)> = grid.current_kernels().collect();
    kernels.sort_by(|one, other| rank(one).total_cmp(&rank(other)));
    kernels.into_iter().map(row).collect()
}

fn table_cell(Cell { row, time, speedup }: &Cell) -> Value {
    let noisy = time.is_some_and(|time| time.is_noisy());
    let (seconds, unchecked) = (time.map(|time| time.seconds), row.unchecked);
    context! { status => row.status, failed => row.failed(), seconds, speedup, noisy, unchecked }
}
