//! The Bencher Metric Format. A project takes only the version that it is set to.

use super::rows::name;
use crate::results::{Results, Row};
use crate::statistics::Median;
use serde_json::{Value, json};

pub fn version_0(run: &Results, rows: &[(&Row, Median)]) -> Value {
    rows.iter().map(|(row, time)| (name(run, row), measures(row, time))).collect()
}

/// A benchmark is a list of variants. One variant without parameters is what a benchmark of version 0 amounts to.
pub fn version_1(run: &Results, rows: &[(&Row, Median)]) -> Value {
    rows.iter().map(|(row, time)| (name(run, row), json!([{"measures": measures(row, time)}]))).collect()
}

/// Bencher's own measures fix the units: nanoseconds for `latency`, and seconds for `build-time`.
fn measures(row: &Row, time: &Median) -> Value {
    let [value, lower, upper] = [time.seconds, time.low, time.high].map(|seconds| seconds * 1e9);
    let mut measures = json!({"latency": {"value": value, "lower_value": lower, "upper_value": upper}});
    if let Some(seconds) = row.compile_seconds {
        measures["build-time"] = json!({"value": seconds});
    }
    measures
}
