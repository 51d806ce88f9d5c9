//! Version 2 of LNT's report, for its default test suite, `nts`.

use super::rows::{name, warn_of_unchecked};
use crate::results::{self, Results, Row, Status};
use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Value, json};

const FAIL: u8 = 1;

#[derive(Serialize)]
struct Test<'a> {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    execution_time: Option<&'a [f64]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    execution_status: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    compile_time: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    compile_status: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mem_bytes: Option<u64>,
}

pub fn report(run: &Results, order: Option<&str>) -> Result<Value> {
    let started = results::timestamp(run.start_time().context("the run does not say when it started, in UTC")?);
    let started = started.trim_end_matches('Z');
    // LNT sorts by the numbers in the revision, which would shuffle hashes.
    let order = order.map_or_else(|| started.matches(char::is_numeric).collect(), str::to_owned);
    warn_of_unchecked(run);
    let rows = run.results.iter().filter(|row| row.status != Status::Unavailable);
    Ok(json!({
        "format_version": "2",
        // LNT refuses a run if a machine's other fields have changed, so they describe the run.
        "machine": {"name": run.machine.name},
        "run": {
            "llvm_project_revision": order,
            "start_time": started,
            "end_time": started,
            "commit": run.commit,
            "cpu": run.machine.cpu,
            "system": run.machine.system,
        },
        "tests": rows.map(|row| test(run, row)).collect::<Vec<_>>(),
    }))
}

fn test<'a>(run: &Results, row: &'a Row) -> Test<'a> {
    let was_built = row.status != Status::BuildFailed;
    Test {
        name: name(run, row),
        execution_time: row.is_timed().then_some(&row.seconds),
        execution_status: (was_built && row.failed()).then_some(FAIL),
        compile_time: row.compile_seconds,
        compile_status: (!was_built).then_some(FAIL),
        mem_bytes: row.peak_bytes,
    }
}
