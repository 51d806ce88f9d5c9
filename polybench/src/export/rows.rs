//! A run's rows, as the trackers name and take them.

use crate::results::{Results, Row};
use crate::say;
use crate::statistics::Median;
use anyhow::{Result, ensure};

/// The workload is part of it, so that a tracker keeps apart the histories that the dashboard does.
pub fn name(run: &Results, row: &Row) -> String {
    format!("{}/{}/{}", run.workload(row.dataset), row.kernel, row.label())
}

/// No tracker has a field for it, and a mark in the name would start another history.
pub fn warn_of_unchecked(run: &Results) {
    for row in run.results.iter().filter(|row| row.is_unchecked()) {
        say!("warning: the results of {} are unchecked", name(run, row));
    }
}

/// For a format that cannot say that a row failed.
pub fn timed_rows(run: &Results) -> Result<Vec<(&Row, Median)>> {
    warn_of_unchecked(run);
    for row in run.results.iter().filter(|row| row.failed()) {
        say!("warning: left out {} ({}), since this format has only times", name(run, row), row.status);
    }
    let rows: Vec<_> = run.results.iter().filter_map(|row| Some((row, row.time()?))).collect();
    ensure!(!rows.is_empty(), "no row has a time");
    Ok(rows)
}
