//! A run's rows, as the trackers name and take them.

use crate::results::{Results, Row};
use crate::say;
use crate::statistics::Median;
use anyhow::{Result, ensure};

/// The workload is part of it, so that a tracker keeps apart the histories that the dashboard does.
pub fn name(run: &Results, row: &Row) -> String {
    format!("{}/{}/{}", run.workload(row.dataset), row.kernel, row.label())
}

/// For a format that cannot say that a row failed.
pub fn timed_rows(run: &Results) -> Result<Vec<(&Row, Median)>> {
    for row in run.results.iter().filter(|row| row.failed()) {
        say!("warning: left out {} ({}), since this format has only times", name(run, row), row.status);
    }
    let rows: Vec<_> = run.results.iter().filter_map(|row| Some((row, row.time()?))).collect();
    ensure!(!rows.is_empty(), "no row has a time");
    Ok(rows)
}
