//! A kernel's page: a history for each tool, the compile times, and what polyopt did.

use super::labels::{Labels, slower_or_faster};
use super::{figure, steps};
use crate::chart::{Line, Mark, MarkKind};
use crate::compare::Verdict;
use crate::dashboard::grid::Cell;
use crate::dashboard::view::{Page, View};
use crate::history::Step;
use crate::results::{POSSIBLE_SECONDS, Row};
use crate::summary::duration;
use anyhow::Result;
use minijinja::{Value, context};

/// One for each tool that has ever had a row for this kernel.
pub fn panels(labels: &Labels, kernel: usize) -> Result<Vec<Option<Value>>> {
    (0..labels.grid.tools.len()).map(|tool| panel(labels, kernel, tool)).collect()
}

pub fn contents(labels: &Labels, view: View, kernel: usize, panels: &[Option<Value>]) -> Result<Value> {
    let (grid, name) = (labels.grid, labels.grid.kernels[kernel]);
    let compile_line = |tool| {
        let seconds = grid
            .series(kernel, tool)
            .map(|cell| cell?.row.compile_seconds.filter(|seconds| POSSIBLE_SECONDS.contains(seconds)));
        Line { tool, values: seconds.collect(), band: Vec::new() }
    };
    let compile_lines = view.tools().map(compile_line).collect();
    let newest = (0..grid.tools.len()).find_map(|tool| grid.series(kernel, tool).flatten().last());
    let link = |other: &&str| context! { name => other, path => view.path(Page::Kernel(other)) };
    let first_recent = first_recent_run(labels, kernel);
    Ok(context! {
        name,
        sizes => newest.map(|cell| &cell.row.sizes),
        element => newest.and_then(|cell| cell.row.element),
        kernels => grid.kernels.iter().map(link).collect::<Value>(),
        panels => view.tools().filter_map(|tool| panels[tool].clone()).collect::<Value>(),
        steps => steps::list(labels, view, |step| step.change.key.kernel == name).collect::<Value>(),
        tools => labels.of_tools(view.tools()),
        first_recent,
        compile_times => figure::timeline(labels, first_recent, compile_lines, Vec::new(), duration)?,
    })
}

fn first_recent_run(labels: &Labels, kernel: usize) -> usize {
    figure::first_recent_run(labels.grid.history, |step| step.change.key.kernel == labels.grid.kernels[kernel])
}

fn panel(labels: &Labels, kernel: usize, tool: usize) -> Result<Option<Value>> {
    let series: Vec<Option<&Cell>> = labels.grid.series(kernel, tool).collect();
    let rows: Vec<(usize, &Row)> =
        series.iter().enumerate().filter_map(|(run, cell)| Some((run, (*cell)?.row))).collect();
    let Some(&(run, row)) = rows.last() else { return Ok(None) };
    let times = || series.iter().map(|cell| cell.and_then(|cell| cell.time));
    let line = Line {
        tool,
        values: times().map(|time| Some(time?.seconds)).collect(),
        band: times().map(|time| time.map(|time| (time.low, time.high))).collect(),
    };
    let steps = labels.grid.history.steps.iter().filter(|step| step.change.key == row.key());
    let failures = rows.iter().filter(|(_, row)| row.failed());
    let failures = failures.map(|(run, _)| Mark { run: *run, kind: MarkKind::Failed, caption: String::new() });
    let mut marks: Vec<Mark> = steps.filter_map(mark).chain(failures).collect();
    marks.sort_by_key(|mark| mark.run);

    Ok(Some(context! {
        tool => labels.tools[tool],
        earlier_run => (run < labels.grid.history.last()).then(|| &labels.runs[run]),
        status => row.status,
        failed => row.failed(),
        time => row.time(),
        samples => row.seconds.len(),
        speedup => series[run].and_then(|cell| cell.speedup),
        compile_seconds => row.compile_seconds,
        remarks => row.message.iter().chain(&row.warnings).collect::<Vec<_>>(),
        is_polyopt => row.ran.is_some() || !row.summary.is_empty(),
        ran => row.ran,
        summaries => summaries(labels, &rows),
        history => figure::timeline(labels, first_recent_run(labels, kernel), vec![line], marks, duration)?,
    }))
}

fn mark(step: &Step) -> Option<Mark> {
    let kind = match step.change.verdict {
        Verdict::Slower => MarkKind::Slower,
        Verdict::Faster => MarkKind::Faster,
        _ => return None,
    };
    let doubt = if step.change.caveats.is_empty() { "" } else { "?" };
    Some(Mark { run: step.at, kind, caption: slower_or_faster(step.change.shift?.estimate) + doubt })
}

/// Each text that polyopt has given, with the run in which it took over; newest first.
fn summaries(labels: &Labels, rows: &[(usize, &Row)]) -> Value {
    let mut changes: Vec<_> = rows.iter().filter(|(_, row)| !row.summary.is_empty()).collect();
    changes.dedup_by_key(|(_, row)| &row.summary);
    changes
        .iter()
        .rev()
        .map(|(run, row)| context! { since => labels.runs[*run], text => row.summary.join("\n") })
        .collect()
}
