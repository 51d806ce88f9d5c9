//! Version 0 of the Bencher Metric Format, which projects of either version take.

use super::name;
use crate::results::{Results, Row};
use crate::statistics::Median;
use serde_json::{Value, json};

/// Bencher's own measures fix the units: nanoseconds for `latency`, and seconds for `build-time`.
pub fn metrics(run: &Results, rows: &[(&Row, Median)]) -> Value {
    let benchmark = |(row, time): &(&Row, Median)| {
        let [value, lower, upper] = [time.seconds, time.low, time.high].map(|seconds| seconds * 1e9);
        let mut measures = json!({"latency": {"value": value, "lower_value": lower, "upper_value": upper}});
        if let Some(seconds) = row.compile_seconds {
            measures["build-time"] = json!({"value": seconds});
        }
        (name(run, row), measures)
    };
    rows.iter().map(benchmark).collect()
}
