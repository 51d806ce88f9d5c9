//! A history's data as CSV and JSON, and each run's as a script for the side-by-side page.

use super::grid::{Cell, Grid};
use crate::compare;
use crate::generated::Generated;
use crate::results::{Results, SCHEMA, Status};
use crate::summary::as_spreadsheet_text;
use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use std::borrow::Cow;
use std::collections::BTreeMap;

#[derive(Serialize)]
struct Origin<'a> {
    started: Cow<'a, str>,
    commit: Cow<'a, str>,
    file: Cow<'a, str>,
}

#[derive(Serialize)]
struct Figures<'a> {
    kernel: Cow<'a, str>,
    tool: Cow<'a, str>,
    threads: u32,
    status: Status,
    samples: usize,
    median_seconds: Option<f64>,
    low_seconds: Option<f64>,
    high_seconds: Option<f64>,
    confidence: Option<f64>,
    speedup: Option<f64>,
    compile_seconds: Option<f64>,
    unchecked: bool,
}

#[derive(Serialize)]
struct RunData<'a> {
    #[serde(flatten)]
    origin: Origin<'a>,
    results: Vec<Figures<'a>>,
}

#[derive(Serialize)]
struct HistoryData<'a> {
    schema: u32,
    machine: &'a str,
    workload: &'a str,
    baseline: String,
    runs: Vec<RunData<'a>>,
}

/// Makes a user's text fit for the format.
type Quote = fn(&str) -> Cow<str>;

pub fn add(grid: &Grid, site: &mut Generated) -> Result<()> {
    let history = grid.history;
    let mut table = csv::Writer::from_writer(Vec::new());
    for run in 0..history.runs.len() {
        let RunData { origin, results } = run_data(grid, run, |text| as_spreadsheet_text(text).into());
        results.iter().try_for_each(|figures| table.serialize((&origin, figures)))?;
    }
    site.add(&format!("{}/data.csv", grid.folder), table.into_inner()?)?;

    let runs: Vec<RunData> = (0..history.runs.len()).map(|run| run_data(grid, run, |text| text.into())).collect();
    for ((data, run), id) in runs.iter().zip(&history.runs).zip(&grid.run_ids) {
        // A page that is opened as a file may load scripts, but not fetch data.
        let detail = json!({"rows": data.results, "selection": run.selection(), "setup": setup(&run.results)});
        let script = format!("document.currentScript.dispatchEvent(new CustomEvent(\"run\", {{detail: {detail}}}));\n");
        site.add(&format!("runs/{id}.js"), script)?;
    }
    let baseline = grid.tools[grid.baseline].label();
    let data = HistoryData { schema: SCHEMA, machine: history.machine, workload: &history.workload, baseline, runs };
    site.add(&format!("{}/data.json", grid.folder), serde_json::to_vec(&data)?)
}

/// What can change a time beside the commit, under the words that the page has for it.
fn setup(run: &Results) -> BTreeMap<String, Value> {
    let mut setup = BTreeMap::from([
        ("the hardware".to_owned(), json!(compare::hardware(run))),
        ("the machine's load".to_owned(), json!(run.heavy_load())),
    ]);
    for (name, tool) in &run.tools {
        setup.insert(format!("the version of {name}"), json!(tool.version));
        setup.insert(format!("the flags of {name}"), json!(tool.recipe));
    }
    setup
}

fn run_data<'a>(grid: &Grid<'a>, at: usize, quote: Quote) -> RunData<'a> {
    let run = grid.history.runs[at];
    let figures = |&Cell { row, time, speedup }: &Cell<'a>| Figures {
        kernel: quote(&row.kernel),
        tool: quote(&row.tool),
        threads: row.threads,
        status: row.status,
        samples: row.seconds.len(),
        median_seconds: time.map(|time| time.seconds),
        low_seconds: time.map(|time| time.low),
        high_seconds: time.map(|time| time.high),
        confidence: time.map(|time| time.confidence),
        speedup,
        compile_seconds: row.compile_seconds,
        unchecked: row.unchecked,
    };
    RunData {
        origin: Origin {
            started: quote(&run.results.started),
            commit: quote(&run.results.commit),
            file: quote(&run.file),
        },
        results: grid.cells_of_run(at).map(figures).collect(),
    }
}
