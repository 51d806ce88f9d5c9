//! A kernel's page: a history for each tool, the compile times, and what polyopt did.

use super::Shared;
use crate::chart::{Line, Mark, MarkKind};
use crate::compare::Verdict;
use crate::dashboard::grid::Cell;
use crate::dashboard::links::{Page, View};
use crate::history::Step;
use crate::results::{POSSIBLE_SECONDS, Row};
use crate::summary::duration;
use anyhow::Result;
use minijinja::{Value, context};

/// One for each tool that has ever had a row for this kernel.
pub(super) fn panels(shared: &Shared, kernel: usize) -> Result<Vec<Option<Value>>> {
    (0..shared.grid.tools.len()).map(|tool| panel(shared, kernel, tool)).collect()
}

pub(super) fn contents(shared: &Shared, view: View, kernel: usize, panels: &[Option<Value>]) -> Result<Value> {
    let (grid, name) = (shared.grid, shared.grid.kernels[kernel]);
    let compile_line = |tool| {
        let seconds = grid
            .series(kernel, tool)
            .map(|cell| cell?.row.compile_seconds.filter(|seconds| POSSIBLE_SECONDS.contains(seconds)));
        Line { tool, values: seconds.collect(), band: Vec::new() }
    };
    let newest = (0..grid.tools.len()).find_map(|tool| grid.series(kernel, tool).flatten().last());
    let link = |other: &&str| context! { name => other, path => view.path(Page::Kernel(other)) };
    // The tools under test come first.
    let is_peer =
        |tool: &usize| grid.history.latest().results.tools.get(grid.tools[*tool].name).is_some_and(|one| one.peer);
    let (peers, others): (Vec<usize>, Vec<usize>) = view.tools().partition(is_peer);
    Ok(context! {
        name,
        sizes => newest.map(|cell| &cell.row.sizes),
        element => newest.and_then(|cell| cell.row.element),
        kernels => grid.kernels.iter().map(link).collect::<Value>(),
        panels => others.iter().chain(&peers).filter_map(|tool| panels[*tool].clone()).collect::<Value>(),
        steps => shared.steps(view, |step| step.change.key.kernel == name).collect::<Value>(),
        compile_times => shared.figure(view.tools().map(compile_line).collect(), Vec::new(), duration)?,
    })
}

fn panel(shared: &Shared, kernel: usize, tool: usize) -> Result<Option<Value>> {
    let series: Vec<Option<&Cell>> = shared.grid.series(kernel, tool).collect();
    let rows: Vec<(usize, &Row)> =
        series.iter().enumerate().filter_map(|(run, cell)| Some((run, (*cell)?.row))).collect();
    let Some(&(run, row)) = rows.last() else { return Ok(None) };
    let times = || series.iter().map(|cell| cell.and_then(|cell| cell.time));
    let line = Line {
        tool,
        values: times().map(|time| Some(time?.seconds)).collect(),
        band: times().map(|time| time.map(|time| (time.low, time.high))).collect(),
    };
    let steps = shared.grid.history.course.steps.iter().filter(|step| step.change.key == row.key());
    let failures = rows.iter().filter(|(_, row)| row.failed());
    let failures = failures.map(|(run, _)| Mark { run: *run, kind: MarkKind::Failed, caption: String::new() });
    let mut marks: Vec<Mark> = steps.filter_map(mark).chain(failures).collect();
    marks.sort_by_key(|mark| mark.run);

    Ok(Some(context! {
        tool => shared.tools[tool],
        earlier_run => (run < shared.grid.history.last()).then(|| &shared.runs[run]),
        status => row.status,
        failed => row.failed(),
        time => row.time(),
        samples => row.seconds.len(),
        speedup => series[run].and_then(|cell| cell.speedup),
        compile_seconds => row.compile_seconds,
        remarks => row.message.iter().chain(&row.warnings).collect::<Vec<_>>(),
        is_polyopt => row.ran.is_some() || !row.summary.is_empty(),
        ran => row.ran,
        summaries => summaries(shared, &rows),
        history => shared.figure(vec![line], marks, duration)?,
    }))
}

fn mark(step: &Step) -> Option<Mark> {
    let kind = match step.change.verdict {
        Verdict::Slower => MarkKind::Slower,
        Verdict::Faster => MarkKind::Faster,
        _ => return None,
    };
    Some(Mark { run: step.at, kind, caption: step.change.amount()? })
}

/// Each text that polyopt has given, with the run in which it took over; newest first.
fn summaries(shared: &Shared, rows: &[(usize, &Row)]) -> Value {
    let mut changes: Vec<_> = rows.iter().filter(|(_, row)| !row.summary.is_empty()).collect();
    changes.dedup_by_key(|(_, row)| &row.summary);
    changes
        .iter()
        .rev()
        .map(|(run, row)| context! { since => shared.runs[*run], text => row.summary.join("\n") })
        .collect()
}
