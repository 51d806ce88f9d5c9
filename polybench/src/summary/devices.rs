//! The times of the tools that offload: with transfers, without, and the driver's start-up.

use super::speedups::Speedups;
use super::table::Table;
use super::units::{duration, figure};
use crate::results::Row;

pub fn table(speedups: &Speedups) -> Option<Table> {
    let mut lines = speedups.results.results.iter().filter_map(line).peekable();
    lines.peek()?;
    let header = ["kernel", "tool", "with transfers", "without", "start-up", "GFLOP/s without"];
    let mut table = Table::new("Median times on a device".to_owned(), header.map(str::to_owned).into_iter());
    lines.for_each(|cells| table.add(cells.into_iter()));
    Some(table)
}

fn line(row: &Row) -> Option<[String; 6]> {
    let (whole, kernels, startup) = (row.time()?.seconds, row.kernel_time()?, row.startup_time()?);
    let rate = row.operations.filter(|_| kernels > 0.0).map_or("-".to_owned(), |count| figure(count / kernels / 1e9));
    Some([row.kernel.clone(), row.label(), duration(whole), duration(kernels), duration(startup), rate])
}
