//! A history's figures, by kernel, tool and run.

use super::links;
use crate::history::History;
use crate::results::{self, Row, distinct};
use crate::statistics::{Median, geometric_mean};
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Copy, PartialEq)]
pub struct Tool<'a> {
    pub name: &'a str,
    pub threads: u32,
}

impl Tool<'_> {
    pub fn label(self) -> String {
        results::label(self.name, self.threads)
    }
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub row: &'a Row,
    pub time: Option<Median>,
    pub speedup: Option<f64>,
}

pub struct Grid<'a> {
    pub history: &'a History<'a>,
    pub folder: String,
    pub run_ids: Vec<String>,
    /// Those of the newest run come first, in its order; likewise the tools.
    pub kernels: Vec<&'a str>,
    pub tools: Vec<Tool<'a>>,
    pub thread_counts: BTreeSet<u32>,
    /// The tool that speed-ups are over.
    pub baseline: usize,
    /// By kernel, tool and run.
    cells: HashMap<(usize, usize, usize), Cell<'a>>,
}

impl<'a> Grid<'a> {
    pub fn of(history: &'a History<'a>) -> Self {
        let rows = || (0..history.runs.len()).rev().flat_map(|run| history.rows(run).map(move |row| (run, row)));
        let tool_of = |row: &'a Row| Tool { name: &row.tool, threads: row.threads };
        let kernels = distinct(rows().map(|(_, row)| row.kernel.as_str()));
        let tools = distinct(rows().map(|(_, row)| tool_of(row)));
        let place = |tool: Tool| tools.iter().position(|other| *other == tool);
        let named = |name| place(Tool { name, threads: 1 });
        let first_timed = || place(tool_of(rows().find(|(_, row)| row.is_timed())?.1));
        let baseline = named(&history.latest().results.reference).or_else(|| named("clang")).or_else(first_timed);
        let baseline = baseline.unwrap_or_default();

        let cell = |(run, row): (usize, &'a Row)| {
            let kernel = kernels.iter().position(|kernel| *kernel == row.kernel)?;
            Some(((kernel, place(tool_of(row))?, run), Cell { row, time: row.time(), speedup: None }))
        };
        let timed: HashMap<_, Cell> = rows().filter_map(cell).collect();
        let with_speedup = |(&(kernel, tool, run), cell): (&(usize, usize, usize), &Cell<'a>)| {
            let base = timed.get(&(kernel, baseline, run)).and_then(|base| base.time);
            let speedup = base.zip(cell.time).map(|(base, time)| base.seconds / time.seconds);
            ((kernel, tool, run), Cell { speedup, ..*cell })
        };
        Self {
            history,
            folder: links::folder(history),
            run_ids: (0..history.runs.len()).map(|run| links::run_id(history, run)).collect(),
            cells: timed.iter().map(with_speedup).collect(),
            thread_counts: tools.iter().map(|tool| tool.threads).collect(),
            kernels,
            tools,
            baseline,
        }
    }

    pub fn cell(&self, kernel: usize, tool: usize, run: usize) -> Option<&Cell<'a>> {
        self.cells.get(&(kernel, tool, run))
    }

    /// One entry for each run.
    pub fn series(&self, kernel: usize, tool: usize) -> impl Iterator<Item = Option<&Cell<'a>>> {
        (0..self.history.runs.len()).map(move |run| self.cell(kernel, tool, run))
    }

    pub fn cells_of_run(&self, run: usize) -> impl Iterator<Item = &Cell<'a>> {
        let of_kernel = move |kernel| (0..self.tools.len()).filter_map(move |tool| self.cell(kernel, tool, run));
        (0..self.kernels.len()).flat_map(of_kernel)
    }

    pub fn speedups(&self, tool: usize, run: usize) -> Vec<f64> {
        (0..self.kernels.len()).filter_map(|kernel| self.cell(kernel, tool, run)?.speedup).collect()
    }

    pub fn mean(&self, tool: usize, run: usize) -> Option<f64> {
        geometric_mean(&self.speedups(tool, run))
    }
}
