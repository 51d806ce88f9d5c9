//! What github-action-benchmark reads with `tool: customSmallerIsBetter`.

use super::rows::name;
use crate::results::{Results, Row};
use crate::statistics::Median;
use serde_json::{Value, json};

pub fn entries(run: &Results, rows: &[(&Row, Median)]) -> Value {
    let entry = |(row, time): &(&Row, Median)| {
        // The format has only symmetric ranges, so this one covers the interval's longer side.
        let reach = (time.high - time.seconds).max(time.seconds - time.low);
        let unchecked = if row.unchecked { "; results unchecked" } else { "" };
        json!({
            "name": name(run, row),
            "unit": "ms",
            "value": milliseconds(time.seconds),
            "range": format!("± {}", milliseconds(reach)),
            "extra": format!("median of {} samples{unchecked}", row.seconds.len()),
        })
    };
    rows.iter().map(entry).collect()
}

/// To the nanosecond, since the action prints every digit.
fn milliseconds(seconds: f64) -> f64 {
    (seconds * 1e9).round() / 1e6
}
