//! A run's tables and its figure, each with a caption that says what was measured where.

use crate::chart::{self, SpeedupRow};
use crate::results::{Results, Row};
use crate::statistics::geometric_mean;
use crate::summary::{self, Speedups, Table};
use anyhow::{Result, bail, ensure};

pub fn tables(run: &Results, write: fn(&Table) -> String) -> Result<String> {
    let origin = origin(run)?;
    let tables = summary::tables(run).into_iter().map(|table| write(&table.with_subtitle(&origin)));
    Ok(tables.collect::<Vec<_>>().join("\n"))
}

/// The speed-ups as SVG, with the geometric mean of each tool that has them all.
pub fn figure(run: &Results) -> Result<String> {
    let (origin, speedups) = (origin(run)?, Speedups::of(run));
    let names: Vec<String> = speedups.kernels.iter().map(|kernel| marked_name(run, kernel)).collect();
    let mut rows: Vec<SpeedupRow> = names.iter().map(|name| (name.as_str(), Vec::new())).collect();
    let (mut legend, mut means) = (Vec::new(), Vec::new());
    for (tool, label) in speedups.columns.iter().enumerate().filter(|(tool, _)| *tool != speedups.baseline) {
        let mut ratios = Vec::new();
        for (kernel, (_, dots)) in speedups.kernels.iter().zip(&mut rows) {
            let ratio = speedups.row(kernel, label).and_then(|row| speedups.over_baseline(row));
            dots.extend(ratio.map(|ratio| (tool, ratio)));
            ratios.extend(ratio);
        }
        let Some(mean) = geometric_mean(&ratios) else { continue };
        // Means over different kernels would rank the tools wrongly.
        if ratios.len() == rows.len() {
            means.push((tool, mean));
            legend.push((tool, label.clone()));
        } else {
            legend.push((tool, format!("{label} ({} of {})", ratios.len(), rows.len())));
        }
    }
    let baseline = &speedups.columns[speedups.baseline];
    ensure!(
        !legend.is_empty(),
        "no tool has a speed-up over {baseline}\n  hint: a figure needs times of two tools or more"
    );
    rows.extend((!means.is_empty()).then_some(("geometric mean", means)));
    let unchecked = if run.results.iter().any(Row::is_unchecked) { "; ? results unchecked" } else { "" };
    chart::speedups_figure(&format!("Speed-up over {baseline}, log scale{unchecked}. {origin}"), &legend, &rows)
}

/// The mark comes first, since a long name is cut short.
fn marked_name(run: &Results, kernel: &str) -> String {
    let is_unchecked = run.results.iter().any(|row| row.kernel == kernel && row.is_unchecked());
    if is_unchecked { format!("? {kernel}") } else { kernel.to_owned() }
}

fn origin(run: &Results) -> Result<String> {
    let [dataset] = run.datasets()[..] else { bail!("it has several data sets, and a table or figure shows one") };
    let parts = [
        ("Data set", run.workload(dataset)),
        ("machine", run.machine.name.clone()),
        ("loaded by other processes on", run.heavy_load().map(|load| format!("{load:.1} cores")).unwrap_or_default()),
        ("commit", run.short_commit().to_owned()),
    ];
    let known = parts.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("{name} {text}"));
    Ok(known.collect::<Vec<_>>().join("; ") + ".")
}
