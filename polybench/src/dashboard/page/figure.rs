//! A timeline for a page: drawn for the recent runs and for all, with the text to show under the pointer.

use super::labels::Labels;
use crate::chart::{Line, Mark, Timeline};
use crate::history::{History, Step};
use anyhow::Result;
use minijinja::{Value, context};

const RECENT_RUNS: usize = 60;
/// Enough to see the level before a step.
const RUNS_BEFORE_STEP: usize = 5;

/// Where a page's timelines begin at first. They reach back to before each open regression that the page is about.
pub fn first_recent_run(history: &History, is_relevant: impl Fn(&Step) -> bool) -> usize {
    let open = history.steps.iter().filter(|step| step.open && is_relevant(step));
    open.map(|step| step.from.unwrap_or(step.at).saturating_sub(RUNS_BEFORE_STEP))
        .fold(history.runs.len().saturating_sub(RECENT_RUNS), usize::min)
}

/// It is none if no line has a value.
pub fn timeline(
    labels: &Labels,
    first_recent: usize,
    lines: Vec<Line>,
    marks: Vec<Mark>,
    format: fn(f64) -> String,
) -> Result<Value> {
    if lines.iter().all(|line| line.values.iter().all(Option::is_none)) {
        return Ok(Value::from(()));
    }
    let names: Vec<String> = lines.iter().map(|line| labels.grid.tools[line.tool].label()).collect();
    let reading = |run: usize| {
        let named = |(line, name): (&Line, &String)| Some(format!("{name} {}", format(line.values[run]?)));
        lines.iter().zip(&names).filter_map(named).collect::<Vec<_>>().join(", ")
    };
    let readings: Vec<String> = (0..labels.dates.len()).map(reading).collect();

    let timeline = Timeline { dates: &labels.dates, lines, marks, format };
    let drawing = |(range, first)| Ok(context! { range, first, svg => Value::from_safe_string(timeline.svg(first)?) });
    let ranges = match first_recent {
        0 => vec![("", 0)],
        first => vec![("recent", first), ("all", 0)],
    };
    let drawings = ranges.into_iter().map(drawing).collect::<Result<Vec<_>>>()?;
    Ok(context! { drawings, readings, left => Timeline::PLOT.start, right => Timeline::PLOT.end })
}
