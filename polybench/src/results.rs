//! The JSON file that records a run.

use crate::files;
use crate::machine::Machine;
use crate::problem::{Dataset, Element, Prototypes};
use crate::statistics::Median;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

pub const SCHEMA: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    pub schema: u32,
    pub started: String,
    pub commit: String,
    /// Set until the last row is in.
    pub unfinished: bool,
    pub machine: Machine,
    /// The options that `--resume` goes on with.
    pub settings: serde_json::Value,
    /// The tool whose outputs count as right.
    pub reference: String,
    pub tools: BTreeMap<String, ToolRecord>,
    pub results: Vec<Row>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolRecord {
    pub version: Option<String>,
    /// Whether it is a candidate for the best peer.
    pub peer: bool,
    /// Its commands and flags, as in a tools file.
    #[serde(flatten)]
    pub recipe: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Ok,
    Mismatch,
    BuildFailed,
    Crashed,
    Timeout,
    #[default]
    Unavailable,
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub kernel: String,
    pub dataset: Dataset,
    pub tool: String,
    pub threads: u32,
    pub status: Status,
    /// On a device: with transfers, without start-up.
    pub seconds: Vec<f64>,
    /// For each sample on a device, the part of `seconds` from the first launch to the end of the last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kernel_seconds: Vec<f64>,
    /// For each sample on a device, what was taken off `seconds` for starting the driver and loading the code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub startup_seconds: Vec<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub median: Option<Median>,
    /// The place in `seconds` of a sample that was taken on the irregular inputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub irregular_sample: Option<usize>,
    /// Why the status is not `ok`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(rename = "type")]
    pub element: Option<Element>,
    pub sizes: BTreeMap<String, u32>,
    pub operations: Option<f64>,
    pub prototypes: Option<Prototypes>,
    pub compile_seconds: Option<f64>,
    pub peak_bytes: Option<u64>,
    pub dump_check: Option<Agreement>,
    pub bits_check: Option<Agreement>,
    /// The versions that polyopt's trace named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ran: Option<BTreeSet<String>>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Agreement {
    Reference,
    Identical,
    WithinTolerance { arrays: Vec<Deviation> },
}

#[derive(Serialize, Deserialize)]
pub struct Deviation {
    pub array: String,
    pub largest_difference: f64,
    /// A value may be off by `absolute` plus `relative` times its magnitude.
    pub absolute: f64,
    pub relative: f64,
}

/// The tool, with its threads if there are several.
pub fn label(tool: &str, threads: u32) -> String {
    if threads == 1 { tool.to_owned() } else { format!("{tool}@{threads}") }
}

impl Row {
    pub fn label(&self) -> String {
        label(&self.tool, self.threads)
    }

    /// The median, if the row counts.
    pub fn time(&self) -> Option<Median> {
        Median::of(&self.seconds).filter(|_| self.status == Status::Ok)
    }

    pub fn kernel_time(&self) -> Option<f64> {
        self.time().and(Median::of(&self.kernel_seconds)).map(|median| median.seconds)
    }

    pub fn startup_time(&self) -> Option<f64> {
        self.time().and(Median::of(&self.startup_seconds)).map(|median| median.seconds)
    }

    pub fn failed(&self) -> bool {
        !matches!(self.status, Status::Ok | Status::Unavailable)
    }
}

impl Results {
    pub fn load(path: &Path) -> Result<Self> {
        let shown = path.display();
        let results: Self =
            serde_json::from_str(&files::read_text(path)?).with_context(|| format!("{shown} is not a results file"))?;
        ensure!(results.schema == SCHEMA, "{shown} is not a results file of schema {SCHEMA}");
        Ok(results)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        files::write_by_rename(path, (serde_json::to_string_pretty(self)? + "\n").as_bytes())
    }
}
