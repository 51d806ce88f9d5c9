//! The figures as tables, as CSV and as a bar chart.

use super::figures::{BASELINE, Figures};
use crate::chart::{Bars, Pair};
use crate::problem::Dataset;
use crate::summary::{Table, as_spreadsheet_text, duration, figure};
use anyhow::Result;
use serde::Serialize;

/// As many as fit across a page.
const COLUMNS_IN_A_TABLE: usize = 3;
const MEAN: &str = "geometric mean";

pub fn times(ratio: Option<f64>) -> String {
    ratio.map_or("-".to_owned(), |ratio| figure(ratio) + "×")
}

fn speedup_caption(figures: &Figures) -> String {
    let left_out = &figures.protocol.paper.left_out;
    let left_out = if left_out.is_empty() { String::new() } else { format!("; means without {}", left_out.join(", ")) };
    format!("Speed-up over {}{left_out}.", figures.columns[BASELINE].label)
}

/// Every table says how its run departs from the paper's, since it may be read alone.
fn caption(figures: &Figures, subject: String, columns: &[usize]) -> String {
    let threads = columns.iter().filter(|column| figures.was_run(**column)).filter_map(|column| {
        let column = &figures.columns[*column];
        Some(format!("{} ran with its threads cut to {}.", column.label, column.other_threads()?))
    });
    [subject].into_iter().chain(figures.protocol.scaling()).chain(threads).collect::<Vec<_>>().join(" ")
}

/// A row for each kernel, and in it the published and the measured value of each column.
fn side_by_side(
    figures: &Figures,
    subject: String,
    columns: &[usize],
    cells: impl Fn(&str, usize) -> [String; 2],
) -> Table {
    let header = columns.iter().flat_map(|at| [format!("{} paper", figures.columns[*at].label), "here".to_owned()]);
    let mut table = Table::new(caption(figures, subject, columns), ["kernel".to_owned()].into_iter().chain(header));
    for kernel in figures.kernels() {
        table.add([kernel.to_owned()].into_iter().chain(columns.iter().flat_map(|column| cells(kernel, *column))));
    }
    table
}

fn cells(figures: &Figures, kernel: &str, column: usize, pair: Pair, show: impl Fn(f64) -> String) -> [String; 2] {
    let status = || Some(figures.status(kernel, column)).filter(|status| status != "ok");
    [pair.published.map(&show), pair.measured.map(&show).or_else(status)].map(|cell| cell.unwrap_or("-".to_owned()))
}

pub fn speedups(figures: &Figures) -> Vec<Table> {
    let table = |columns: &[usize]| {
        let mut table = side_by_side(figures, speedup_caption(figures), columns, |kernel, column| {
            cells(figures, kernel, column, figures.speedup(kernel, column, BASELINE), |ratio| times(Some(ratio)))
        });
        let means: Vec<_> = columns.iter().map(|column| figures.column_means(*column)).collect();
        let sides =
            || means.iter().flat_map(|means| [means.pair.published, means.pair.measured].map(|side| (side, means)));
        table.add([MEAN.to_owned()].into_iter().chain(sides().map(|(side, _)| times(side))));
        let counts = sides().map(|(side, means)| side.map_or(0, |_| means.kernels).to_string());
        table.add(["kernels in it".to_owned()].into_iter().chain(counts));
        table
    };
    Vec::from_iter(BASELINE + 1..figures.columns.len()).chunks(COLUMNS_IN_A_TABLE).map(table).collect()
}

pub fn seconds(figures: &Figures) -> Vec<Table> {
    let subject = format!("Time: the {} of each row's samples.", figures.protocol.paper.statistic.name());
    let table = |columns: &[usize]| {
        side_by_side(figures, subject.clone(), columns, |kernel, column| {
            cells(figures, kernel, column, figures.seconds(kernel, column), duration)
        })
    };
    Vec::from_iter(0..figures.columns.len()).chunks(COLUMNS_IN_A_TABLE).map(table).collect()
}

#[derive(Serialize)]
struct Record<'a> {
    kernel: &'a str,
    column: String,
    status: String,
    published_dataset: Dataset,
    measured_dataset: Dataset,
    published_threads: Option<u32>,
    measured_threads: Option<u32>,
    published_seconds: Option<f64>,
    measured_seconds: Option<f64>,
    published_speedup: Option<f64>,
    measured_speedup: Option<f64>,
}

pub fn csv(figures: &Figures) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for kernel in figures.kernels() {
        for (place, column) in figures.columns.iter().enumerate() {
            let (seconds, speedup) = (figures.seconds(kernel, place), figures.speedup(kernel, place, BASELINE));
            writer.serialize(Record {
                kernel,
                column: as_spreadsheet_text(&column.label),
                status: figures.status(kernel, place),
                published_dataset: figures.protocol.paper.dataset,
                measured_dataset: figures.protocol.dataset,
                published_threads: column.published_threads,
                measured_threads: seconds.measured.and(column.stand_in.as_ref()).map(|stand_in| stand_in.threads),
                published_seconds: seconds.published,
                measured_seconds: seconds.measured,
                published_speedup: speedup.published,
                measured_speedup: speedup.measured,
            })?;
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

pub fn chart(figures: &Figures) -> Result<String> {
    let columns = Vec::from_iter(BASELINE + 1..figures.columns.len());
    let panel = |&place: &usize| {
        let label = &figures.columns[place].label;
        let title = if figures.was_run(place) { label.clone() } else { format!("{label} (not run)") };
        let pairs = figures.kernels().map(|kernel| figures.speedup(kernel, place, BASELINE));
        (title, pairs.chain([figures.column_means(place).pair]).collect())
    };
    let captions = vec![figures.protocol.paper.title.to_string(), caption(figures, speedup_caption(figures), &columns)];
    Bars { captions, rows: figures.kernels().chain([MEAN]).collect(), panels: columns.iter().map(panel).collect() }
        .svg()
}
