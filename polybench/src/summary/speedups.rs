//! A run's rows as a grid of kernels and tools, and the ratios between them.

use crate::results::{Results, Row, distinct};

pub struct Speedups<'a> {
    pub results: &'a Results,
    pub kernels: Vec<&'a str>,
    pub columns: Vec<String>,
    /// The column of the reference tool, or else the first that has a time.
    pub baseline: usize,
}

impl<'a> Speedups<'a> {
    pub fn of(results: &'a Results) -> Self {
        let columns = distinct(results.results.iter().map(Row::label));
        let first_timed = results.results.iter().find(|row| row.time().is_some()).map(Row::label);
        let place = |wanted: &String| columns.iter().position(|label| label == wanted);
        let baseline = place(&results.reference).or_else(|| place(&first_timed?)).unwrap_or_default();
        Self { results, kernels: distinct(results.results.iter().map(|row| row.kernel.as_str())), columns, baseline }
    }

    pub fn column(&self, label: &str) -> impl Iterator<Item = &'a Row> {
        self.results.results.iter().filter(move |row| row.label() == label)
    }

    pub fn row(&self, kernel: &str, label: &str) -> Option<&'a Row> {
        self.results.results.iter().find(|row| row.kernel == kernel && row.label() == label)
    }

    pub fn cells(&self, kernel: &str, cell: impl Fn(&Row) -> String) -> Vec<String> {
        self.columns.iter().map(|label| self.row(kernel, label).map_or("-".to_owned(), &cell)).collect()
    }

    pub fn over_baseline(&self, row: &Row) -> Option<f64> {
        let base = self.column(self.columns.get(self.baseline)?).find(|base| is_same_problem(base, row))?;
        Some(base.time()?.seconds / row.time()?.seconds)
    }

    /// Over the fastest peer on this kernel that has no more threads.
    pub fn over_best_peer(&self, row: &Row) -> Option<f64> {
        let is_peer = |other: &Row| self.results.tools.get(&other.tool).is_some_and(|tool| tool.peer);
        let others =
            self.results.results.iter().filter(|other| is_same_problem(other, row) && other.threads <= row.threads);
        let best =
            others.filter(|other| is_peer(other)).filter_map(Row::time).map(|time| time.seconds).reduce(f64::min)?;
        Some(best / row.time()?.seconds)
    }
}

fn is_same_problem(one: &Row, other: &Row) -> bool {
    one.kernel == other.kernel && one.dataset == other.dataset
}

pub fn gigaflops(row: &Row) -> Option<f64> {
    Some(row.operations? / row.time()?.seconds / 1e9)
}
