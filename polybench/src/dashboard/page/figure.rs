//! A timeline for a page: drawn for the recent runs and for all, with the text to show under the pointer.

use super::Shared;
use crate::chart::{Line, Mark, Timeline};
use anyhow::Result;
use minijinja::{Value, context};

pub const RECENT_RUNS: usize = 60;

impl Shared<'_> {
    /// It is none if no line has a value.
    pub(super) fn figure(&self, lines: Vec<Line>, marks: Vec<Mark>, format: fn(f64) -> String) -> Result<Value> {
        if lines.iter().all(|line| line.values.iter().all(Option::is_none)) {
            return Ok(Value::from(()));
        }
        let labels: Vec<String> = lines.iter().map(|line| self.grid.tools[line.tool].label()).collect();
        let reading = |run: usize| {
            let named = |(line, label): (&Line, &String)| Some(format!("{label} {}", format(line.values[run]?)));
            lines.iter().zip(&labels).filter_map(named).collect::<Vec<_>>().join(", ")
        };
        let readings: Vec<String> = (0..self.dates.len()).map(reading).collect();

        let timeline = Timeline { dates: &self.dates, lines, marks, format };
        let drawing =
            |(range, first)| Ok(context! { range, first, svg => Value::from_safe_string(timeline.svg(first)?) });
        let ranges = match self.dates.len().saturating_sub(RECENT_RUNS) {
            0 => vec![("", 0)],
            first => vec![("recent", first), ("all", 0)],
        };
        let drawings = ranges.into_iter().map(drawing).collect::<Result<Vec<_>>>()?;
        Ok(context! { drawings, readings, left => Timeline::PLOT.start, right => Timeline::PLOT.end })
    }
}
