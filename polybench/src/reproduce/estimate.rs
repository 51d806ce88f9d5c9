//! What will be run, and a guess at how long it takes: the published times, scaled by each kernel's operations.

use super::protocol::{Kernel, Protocol};
use crate::bench::Configuration;
use crate::machine;
use crate::results::Row;

const BUILD_SECONDS: f64 = 0.6;
/// Starting a program, filling its arrays and flushing the caches.
const START_SECONDS: f64 = 0.02;
/// The reference runs once for each check.
const CHECKS: f64 = 2.0;

pub fn describe(protocol: &Protocol, configs: &[Configuration], done: &[Row]) -> String {
    let mut lines = vec![protocol.paper.citation.to_string()];
    lines.extend(protocol.scaling());
    let mut runnable = Vec::new();
    for config in configs {
        let column = protocol.column_of(&config.tool.name, config.threads);
        let label = column.map_or_else(|| config.label(), |column| protocol.paper.columns[column].label());
        match &config.obstacle {
            Some(obstacle) => lines.push(format!("not run: {label}: {obstacle}")),
            None => runnable.push(config),
        }
    }
    lines.extend(protocol.paper.not_runnable.iter().map(|(tool, why)| format!("not run: {}: {why}", tool.as_str())));

    let left: Vec<&Kernel> =
        protocol.kernels.iter().filter(|kernel| done.iter().all(|row| row.kernel != kernel.name)).collect();
    let seconds: f64 = left.iter().map(|kernel| seconds_for(kernel, protocol, &runnable)).sum();
    lines.push(format!(
        "estimate: about {} for {} of {} kernels, if this machine is as fast as the paper's",
        roughly(seconds),
        left.len(),
        protocol.kernels.len()
    ));
    lines.join("\n") + "\n"
}

fn seconds_for(kernel: &Kernel, protocol: &Protocol, configs: &[&Configuration]) -> f64 {
    let published = |column| protocol.paper.seconds(&kernel.name, column).map(|seconds| seconds * kernel.scale);
    let baseline = published(0).unwrap_or_default();
    let one_run = |config: &&Configuration| {
        let with_fewer_threads = |column: usize| {
            Some(published(column)? * f64::from(protocol.paper.columns[column].threads) / f64::from(config.threads))
        };
        let column = protocol.column_of(&config.tool.name, config.threads);
        START_SECONDS + column.and_then(with_fewer_threads).unwrap_or(baseline)
    };
    let cores = machine::cpus_by_preference().len().max(1) as f64;
    let building = BUILD_SECONDS * (configs.len() + 1) as f64 / cores;
    // The run of the first check is a sample, and that of the second is not.
    building + CHECKS * baseline + (f64::from(protocol.runs) + 1.0) * configs.iter().map(one_run).sum::<f64>()
}

fn roughly(seconds: f64) -> String {
    let units = [(3600.0, "hours"), (60.0, "minutes")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 1.5 * length).unwrap_or((1.0, "s"));
    format!("{:.0} {unit}", seconds / length)
}
