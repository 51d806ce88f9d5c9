//! How pages name a history's runs and tools, and word its ratios.

use crate::chart;
use crate::dashboard::grid::Grid;
use crate::summary;
use anyhow::Result;
use minijinja::{Value, context};

/// Made once for all pages of a history.
pub struct Labels<'a> {
    pub grid: &'a Grid<'a>,
    pub repository: Option<&'a str>,
    /// For each run.
    pub dates: Vec<String>,
    pub runs: Vec<Value>,
    /// For each tool, its label and marker.
    pub tools: Vec<Value>,
}

impl<'a> Labels<'a> {
    pub fn new(grid: &'a Grid<'a>, repository: Option<&'a str>) -> Result<Self> {
        let dates: Vec<String> = grid.history.runs.iter().map(|run| run.date()).collect();
        let run = |(at, id): (usize, &String)| {
            let results = &grid.history.runs[at].results;
            context! { id, date => dates[at], commit => results.short_commit(), load => results.load_warning() }
        };
        let tool = |at: usize| {
            Ok(context! { label => grid.tools[at].label(), swatch => Value::from_safe_string(chart::swatch(at)?) })
        };
        let runs = grid.run_ids.iter().enumerate().map(run).collect();
        Ok(Self { grid, repository, dates, runs, tools: (0..grid.tools.len()).map(tool).collect::<Result<_>>()? })
    }

    pub fn of_tools(&self, tools: impl Iterator<Item = usize>) -> Value {
        tools.map(|tool| self.tools[tool].clone()).collect()
    }
}

pub fn times(ratio: f64) -> String {
    summary::figure(ratio) + "×"
}

/// A shift of the logarithm of a time. It has words and no sign, since more time is bad and more speed is good.
pub fn slower_or_faster(shift: f64) -> String {
    format!("{} {}", times(shift.abs().exp()), if shift > 0.0 { "slower" } else { "faster" })
}
