//! The published and the measured times, in one grid of kernels and columns.

use super::protocol::{Protocol, StandIn};
use crate::chart::Pair;
use crate::results::{Results, Row, Status, distinct};
use crate::statistics::geometric_mean;
use crate::usage::same_name;

pub const BASELINE: usize = 0;

pub struct Figures<'a> {
    pub protocol: &'a Protocol<'a>,
    pub results: &'a Results,
    /// The paper's, in its order, and then those of `--also`.
    pub columns: Vec<Column>,
}

pub struct Column {
    pub label: String,
    /// None for a column that the paper lacks.
    pub published_threads: Option<u32>,
    pub stand_in: Option<StandIn>,
}

/// Geometric means of the ratio between two columns, both over the same kernels.
pub struct Means {
    pub pair: Pair,
    pub kernels: usize,
}

impl Column {
    pub fn is_published(&self) -> bool {
        self.published_threads.is_some()
    }

    /// The threads that were used, if they are not the paper's.
    pub fn other_threads(&self) -> Option<u32> {
        let used = self.stand_in.as_ref()?.threads;
        (used != self.published_threads?).then_some(used)
    }
}

impl<'a> Figures<'a> {
    pub fn new(protocol: &'a Protocol<'a>, results: &'a Results) -> Self {
        let published = protocol.paper.columns.iter().zip(&protocol.stand_ins).map(|(column, stand_in)| Column {
            label: column.label(),
            published_threads: Some(column.threads),
            stand_in: stand_in.clone(),
        });
        let others = results.results.iter().filter(|row| protocol.column_of(&row.tool, row.threads).is_none());
        let others = distinct(others.map(|row| StandIn { tool: row.tool.clone(), threads: row.threads }));
        let added = |stand_in: StandIn| {
            let is_taken = protocol.paper.columns.iter().any(|column| column.label() == stand_in.label());
            let label = if is_taken { format!("built-in {}", stand_in.label()) } else { stand_in.label() };
            Column { label, published_threads: None, stand_in: Some(stand_in) }
        };
        Self { protocol, results, columns: published.chain(others.into_iter().map(added)).collect() }
    }

    pub fn kernels(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.protocol.kernels.iter().map(|kernel| kernel.name.as_str())
    }

    pub fn row(&self, kernel: &str, column: usize) -> Option<&'a Row> {
        let StandIn { tool, threads } = self.columns[column].stand_in.as_ref()?;
        let is_wanted = |row: &&Row| row.tool == *tool && row.threads == *threads && same_name(&row.kernel, kernel);
        self.results.results.iter().find(is_wanted)
    }

    /// `ok`, `not run`, or how it failed.
    pub fn status(&self, kernel: &str, column: usize) -> String {
        let ran = self.row(kernel, column).filter(|row| row.status != Status::Unavailable);
        ran.map_or("not run".to_owned(), |row| row.status.to_string())
    }

    pub fn was_run(&self, column: usize) -> bool {
        self.kernels().filter_map(|kernel| self.row(kernel, column)).any(|row| row.status != Status::Unavailable)
    }

    /// Where the paper has a gap, its tool failed there too.
    pub fn has_new_failure(&self) -> bool {
        let paper = self.protocol.paper;
        let is_new = |kernel, column: usize| {
            let is_gap = self.columns[column].is_published() && paper.seconds(kernel, column).is_none();
            !is_gap && self.row(kernel, column).is_some_and(Row::failed)
        };
        self.kernels().any(|kernel| (0..self.columns.len()).any(|column| is_new(kernel, column)))
    }

    pub fn seconds(&self, kernel: &str, column: usize) -> Pair {
        let paper = self.protocol.paper;
        let row = self.row(kernel, column).filter(|row| row.is_timed());
        Pair {
            published: paper.seconds(kernel, column),
            measured: row.and_then(|row| paper.statistic.of(&row.seconds)),
        }
    }

    pub fn speedup(&self, kernel: &str, column: usize, over: usize) -> Pair {
        let (own, other) = (self.seconds(kernel, column), self.seconds(kernel, over));
        let ratio = |own: Option<f64>, other: Option<f64>| Some(other? / own?);
        Pair { published: ratio(own.published, other.published), measured: ratio(own.measured, other.measured) }
    }

    /// Over the kernels that have both figures; if none has, each mean is over those that have its own.
    pub fn means(&self, kernels: &[&str], column: usize, over: usize) -> Means {
        let mut pairs: Vec<Pair> = kernels.iter().map(|kernel| self.speedup(kernel, column, over)).collect();
        let is_whole = |pair: &Pair| pair.published.is_some() && pair.measured.is_some();
        if pairs.iter().any(is_whole) {
            pairs.retain(is_whole);
        }
        let published: Vec<f64> = pairs.iter().filter_map(|pair| pair.published).collect();
        let measured: Vec<f64> = pairs.iter().filter_map(|pair| pair.measured).collect();
        let pair = Pair { published: geometric_mean(&published), measured: geometric_mean(&measured) };
        Means { pair, kernels: published.len().max(measured.len()) }
    }

    /// Over the baseline, without the kernels that the paper leaves out.
    pub fn column_means(&self, column: usize) -> Means {
        let counts = |kernel: &&str| self.protocol.paper.left_out.iter().all(|name| name != kernel);
        self.means(&self.kernels().filter(counts).collect::<Vec<_>>(), column, BASELINE)
    }
}
