//! A history's figures, by kernel, tool and run.

use super::names;
use crate::history::History;
use crate::results::{self, Row, distinct};
use crate::statistics::Median;
use std::collections::{BTreeSet, HashMap};

/// In the order in which pages list them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// In any of its modes, such as `polyopt-fast`.
    Polyopt,
    /// A library, or a user's own tool.
    Other,
    Peer,
}

#[derive(Clone, Copy)]
pub struct Tool<'a> {
    pub name: &'a str,
    pub threads: u32,
    pub role: Role,
}

impl<'a> Tool<'a> {
    fn of(history: &History, (name, threads): (&'a str, u32)) -> Self {
        let record = history.runs.iter().rev().find_map(|run| run.results.tools.get(name));
        let role = if name.split('-').next() == Some("polyopt") {
            Role::Polyopt
        } else if record.is_some_and(|record| record.peer) {
            Role::Peer
        } else {
            Role::Other
        };
        Self { name, threads, role }
    }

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
    /// By run and kernel.
    sources: Vec<Vec<Option<usize>>>,
    /// By kernel, tool and run.
    cells: HashMap<(usize, usize, usize), Cell<'a>>,
}

impl<'a> Grid<'a> {
    pub fn of(history: &'a History<'a>) -> Self {
        let rows = || (0..history.runs.len()).rev().flat_map(|run| history.rows(run).map(move |row| (run, row)));
        let tool_of = |row: &'a Row| (row.tool.as_str(), row.threads);
        let kernels = distinct(rows().map(|(_, row)| row.kernel.as_str()));
        let tools = distinct(rows().map(|(_, row)| tool_of(row)));
        let place = |tool: (&str, u32)| tools.iter().position(|other| *other == tool);
        let named = |name| place((name, 1));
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
            folder: names::folder(history),
            run_ids: (0..history.runs.len()).map(|run| names::run_id(history, run)).collect(),
            cells: timed.iter().map(with_speedup).collect(),
            thread_counts: tools.iter().map(|(_, threads)| *threads).collect(),
            sources: sources(history, &kernels),
            kernels,
            tools: tools.iter().map(|tool| Tool::of(history, *tool)).collect(),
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

    /// The run that stands for the kernel as of `run`: that one, or an earlier one if it chose other kernels.
    pub fn source(&self, kernel: usize, run: usize) -> Option<usize> {
        self.sources[run][kernel]
    }

    /// Each kernel of the history as it stands, with the last run that measured it.
    pub fn current_kernels(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.kernels.len()).filter_map(|kernel| Some((kernel, self.source(kernel, self.history.last())?)))
    }

    pub fn current_cells(&self, tool: usize) -> impl Iterator<Item = &Cell<'a>> {
        self.current_kernels().filter_map(move |(kernel, run)| self.cell(kernel, tool, run))
    }

    /// The fastest other tool with no more threads, and the speed-up over it. The modes of polyopt are one tool, and
    /// times on a device are ranked apart.
    pub fn best_other(&self, kernel: usize, tool: usize, run: usize) -> Option<(usize, f64)> {
        let (own, cell) = (self.tools[tool], self.cell(kernel, tool, run)?);
        let is_other = |other: Tool| other.name != own.name && (other.role, own.role) != (Role::Polyopt, Role::Polyopt);
        let on_device = |cell: &Cell| !cell.row.kernel_seconds.is_empty();
        let speedup_over = |other: usize| {
            let theirs = self.cell(kernel, other, run).filter(|theirs| on_device(theirs) == on_device(cell))?;
            Some((other, theirs.time?.seconds / cell.time?.seconds))
        };
        let others = (0..self.tools.len())
            .filter(|&other| is_other(self.tools[other]) && self.tools[other].threads <= own.threads);
        others.filter_map(speedup_over).min_by(|(_, one), (_, other)| one.total_cmp(other))
    }
}

fn sources(history: &History, kernels: &[&str]) -> Vec<Vec<Option<usize>>> {
    let mut current = vec![None; kernels.len()];
    let after = |run: usize| {
        for (source, kernel) in current.iter_mut().zip(kernels) {
            if history.rows(run).any(|row| row.kernel == *kernel) {
                *source = Some(run);
            } else if history.runs[run].has_all_kernels() {
                *source = None;
            }
        }
        current.clone()
    };
    (0..history.runs.len()).map(after).collect()
}
