//! How near each time on one thread is to the least that the machine allows.

use super::speedups::Speedups;
use super::table::Table;
use super::units::{duration, figure};
use crate::machine::Limits;
use crate::problem::Element;
use crate::results::Row;

pub fn table(speedups: &Speedups) -> Option<Table> {
    let limits = speedups.results.machine.limits.as_ref()?;
    let (peak, bandwidth) = (figure(limits.double / 1e9), figure(limits.memory / 1e9));
    let title = format!("Share of one core's limit ({peak} GFLOP/s in double, {bandwidth} GB/s from memory)");
    let header = ["kernel", "bound by", "least time"].map(str::to_owned);
    let mut table = Table::new(title, header.into_iter().chain(speedups.columns.clone()));
    for kernel in &speedups.kernels {
        let mut rows = speedups.results.results.iter().filter(|row| row.kernel == *kernel);
        let (least, cause) = rows.find_map(|row| least_time(row, limits))?;
        let share = |row: &Row| match row.time().filter(|_| row.threads == 1 && row.kernel_seconds.is_empty()) {
            Some(time) => format!("{:.0}%", 100.0 * least / time.seconds),
            None => "-".to_owned(),
        };
        let bound = [(*kernel).to_owned(), cause.to_owned(), duration(least)];
        table.add(bound.into_iter().chain(speedups.cells(kernel, share)));
    }
    Some(table)
}

/// The roofline: all operations at the peak rate, or one read of the data.
fn least_time(row: &Row, limits: &Limits) -> Option<(f64, &'static str)> {
    let peak = match row.element? {
        Element::Double => limits.double,
        Element::Float => limits.float,
        Element::Int => limits.int,
    };
    let (computing, reading) = (row.operations? / peak, row.bytes? / limits.memory);
    Some(if computing >= reading { (computing, "arithmetic") } else { (reading, "memory") })
}
