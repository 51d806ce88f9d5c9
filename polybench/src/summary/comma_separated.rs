//! One line of CSV for each row.

use super::speedups::{Speedups, gigaflops};
use crate::problem::{Dataset, Element};
use crate::results::{Agreement, Status};
use anyhow::Result;
use serde::Serialize;

#[derive(Serialize)]
struct Record {
    kernel: String,
    dataset: Dataset,
    r#type: Option<Element>,
    sizes: String,
    tool: String,
    threads: u32,
    status: Status,
    median_seconds: Option<f64>,
    low_seconds: Option<f64>,
    high_seconds: Option<f64>,
    confidence: Option<f64>,
    speedup: Option<f64>,
    speedup_over_best_peer: Option<f64>,
    gflops: Option<f64>,
    compile_seconds: Option<f64>,
    peak_bytes: Option<u64>,
    identical: Option<bool>,
    samples: String,
    message: String,
    kernel_seconds: Option<f64>,
    startup_seconds: Option<f64>,
    unchecked: bool,
}

/// A spreadsheet would take these first characters for a formula.
pub fn as_spreadsheet_text(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.to_owned() }
}

pub fn render(speedups: &Speedups) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in &speedups.results.results {
        let time = row.time();
        let sizes: Vec<_> = row.sizes.iter().map(|(name, value)| format!("{name}={value}")).collect();
        writer.serialize(Record {
            kernel: as_spreadsheet_text(&row.kernel),
            dataset: row.dataset,
            r#type: row.element,
            sizes: as_spreadsheet_text(&sizes.join(" ")),
            tool: as_spreadsheet_text(&row.tool),
            threads: row.threads,
            status: row.status,
            median_seconds: time.map(|time| time.seconds),
            low_seconds: time.map(|time| time.low),
            high_seconds: time.map(|time| time.high),
            confidence: time.map(|time| time.confidence),
            speedup: speedups.over_baseline(row),
            speedup_over_best_peer: speedups.over_best_peer(row),
            gflops: gigaflops(row),
            compile_seconds: row.compile_seconds,
            peak_bytes: row.peak_bytes,
            identical: row.bits_check.as_ref().map(|check| !matches!(check, Agreement::WithinTolerance { .. })),
            samples: row.seconds.iter().map(f64::to_string).collect::<Vec<_>>().join(" "),
            message: as_spreadsheet_text(row.message.as_deref().unwrap_or_default()),
            kernel_seconds: row.kernel_time(),
            startup_seconds: row.startup_time(),
            unchecked: row.unchecked,
        })?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
