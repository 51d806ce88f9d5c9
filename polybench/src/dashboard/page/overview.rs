//! The first page: whether the last run is good, and its speed-ups.

use super::{Shared, times};
use crate::chart::{self, Line};
use crate::compare::{Verdict, percent};
use crate::dashboard::grid::{Cell, Grid};
use crate::dashboard::links::{Page, View};
use crate::results::Status;
use crate::statistics::geometric_mean;
use anyhow::Result;
use minijinja::{Value, context};

const MOST_EARLIER_STEPS: usize = 20;

/// The verdict and its lists cover all tools, whatever the view.
pub(super) fn contents(shared: &Shared, view: View) -> Result<Value> {
    let (grid, history) = (shared.grid, shared.grid.history);
    let last = history.last();
    let count = |is: fn(Verdict) -> bool| history.course.latest.iter().filter(|change| is(change.verdict)).count();
    let rivals = || view.tools().filter(|tool| *tool != grid.baseline);
    let line = |tool| Line { tool, values: (0..=last).map(|run| grid.mean(tool, run)).collect(), band: Vec::new() };
    let failure = |cell: &Cell| {
        let (row, path) = (cell.row, view.path(Page::Kernel(&cell.row.kernel)));
        context! { kernel => row.kernel, path, tool => row.label(), status => row.status, message => row.message }
    };
    let unavailable = grid.cells_of_run(last).filter(|cell| cell.row.status == Status::Unavailable);
    Ok(context! {
        open => shared.steps(view, |step| step.open).collect::<Value>(),
        news => shared.steps(view, |step| step.at == last && !step.open).collect::<Value>(),
        earlier => shared.steps(view, |step| step.at < last && !step.open).take(MOST_EARLIER_STEPS).collect::<Value>(),
        failures => grid.cells_of_run(last).filter(|cell| cell.row.failed()).map(failure).collect::<Value>(),
        counts => context! {
            regressed => count(Verdict::is_regression),
            improved => count(Verdict::is_improvement),
            unchanged => count(|verdict| verdict == Verdict::Same),
            noisy => count(|verdict| verdict == Verdict::Noisy),
            undecided => count(Verdict::is_undecided),
            added => count(|verdict| verdict == Verdict::Added),
            unavailable => unavailable.count(),
        },
        means => rivals().map(|tool| mean(shared, tool)).collect::<Value>(),
        rivals => rivals().map(|tool| shared.tools[tool].clone()).collect::<Value>(),
        trend => shared.figure(rivals().map(line).collect(), Vec::new(), times)?,
        speedups => speedup_chart(grid, &rivals().collect::<Vec<_>>())?,
        kernels => (0..grid.kernels.len()).map(|kernel| table_row(view, kernel, rivals())).collect::<Value>(),
    })
}

fn mean(shared: &Shared, tool: usize) -> Value {
    let (grid, last) = (shared.grid, shared.grid.history.last());
    let kernels = 0..grid.kernels.len();
    let measured =
        kernels.clone().filter(|kernel| (0..grid.tools.len()).any(|any| grid.cell(*kernel, any, last).is_some()));
    // Over the kernels that both runs have, so that a failure does not pass for a change of speed.
    let speedup = |kernel, run| grid.cell(kernel, tool, run)?.speedup;
    let gain = |kernel| Some(speedup(kernel, last)? / speedup(kernel, last.checked_sub(1)?)?);
    let gain = geometric_mean(&kernels.filter_map(gain).collect::<Vec<_>>());
    context! {
        tool => shared.tools[tool],
        speedup => grid.mean(tool, last),
        gain => gain.map(|gain| percent(gain.ln())),
        counted => grid.speedups(tool, last).len(),
        kernels => measured.count(),
    }
}

fn speedup_chart(grid: &Grid, tools: &[usize]) -> Result<Option<Value>> {
    let dots = |kernel| {
        let dot = |&tool: &usize| Some((tool, grid.cell(kernel, tool, grid.history.last())?.speedup?));
        tools.iter().filter_map(dot).collect::<Vec<_>>()
    };
    let rows = grid.kernels.iter().enumerate().map(|(kernel, name)| (*name, dots(kernel)));
    let rows: Vec<_> = rows.filter(|(_, dots)| !dots.is_empty()).collect();
    (!rows.is_empty()).then(|| chart::speedups(&rows).map(Value::from_safe_string)).transpose()
}

fn table_row(view: View, kernel: usize, rivals: impl Iterator<Item = usize>) -> Value {
    let (grid, name) = (view.grid, view.grid.kernels[kernel]);
    let cell = |tool| {
        grid.cell(kernel, tool, grid.history.last()).map(|Cell { row, time, speedup }| {
            let noisy = time.is_some_and(|time| time.is_noisy());
            context! { status => row.status, failed => row.failed(), seconds => time.map(|time| time.seconds), speedup, noisy }
        })
    };
    context! { name, path => view.path(Page::Kernel(name)), base => cell(grid.baseline), cells => rivals.map(cell).collect::<Value>() }
}
