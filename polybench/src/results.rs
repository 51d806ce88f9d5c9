//! The JSON file that records a run.

use crate::files;
use crate::machine::Machine;
use crate::problem::{Dataset, Element, Prototypes, is_source};
use crate::shard::Shard;
use crate::statistics::Median;
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub const SCHEMA: u32 = 1;
pub const DEFAULT_FOLDER: &str = "results";
pub const POSSIBLE_SECONDS: Range<f64> = 1e-12..1e12;
/// More busy cores than this are worth a warning.
const LOADED_ABOVE: f64 = 0.25;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    pub schema: u32,
    pub started: String,
    pub commit: String,
    /// Set until the last row is in.
    pub unfinished: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// In a shard, the kernels of the whole run, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub all_kernels: Vec<String>,
    pub machine: Machine,
    /// The mean number of cores that other processes kept busy while the kernels were timed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load: Option<f64>,
    /// The options that `--resume` goes on with.
    pub settings: Value,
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
    pub recipe: serde_json::Map<String, Value>,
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
    /// Of the data that the kernel touches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<f64>,
    pub prototypes: Option<Prototypes>,
    pub compile_seconds: Option<f64>,
    pub peak_bytes: Option<u64>,
    pub dump_check: Option<Agreement>,
    pub bits_check: Option<Agreement>,
    /// The program printed nothing that its results could be checked by.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
    /// The versions that polyopt's trace named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ran: Option<BTreeSet<String>>,
    /// The lines in which polyopt said what it did to each nest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub summary: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Agreement {
    Reference,
    Identical,
    WithinTolerance { arrays: Vec<Deviation> },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Deviation {
    pub array: String,
    pub largest_difference: f64,
    /// A value may be off by `absolute` plus `relative` times its magnitude.
    pub absolute: f64,
    pub relative: f64,
}

pub fn now() -> String {
    timestamp(SystemTime::now())
}

pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}

/// `TIME-SUBJECT.json`, and then the same with a number added.
pub fn paths<'a>(folder: &'a Path, started: &str, subject: &str) -> impl Iterator<Item = PathBuf> + use<'a> {
    let stem = format!("{}-{subject}", started.replace(':', ""));
    let names = [format!("{stem}.json")].into_iter().chain((2..).map(move |number| format!("{stem}-{number}.json")));
    names.map(|name| folder.join(name))
}

pub fn unused_path(folder: &Path, started: &str, subject: &str) -> PathBuf {
    paths(folder, started, subject).find(|path| !path.exists()).unwrap_or_default()
}

/// The tool, with its threads if there are several.
pub fn label(tool: &str, threads: u32) -> String {
    if threads == 1 { tool.to_owned() } else { format!("{tool}@{threads}") }
}

/// By its folder's name alone, which is the same wherever the suite is checked out.
fn suite_name(folder: &str) -> String {
    Path::new(folder).file_name().map_or("outside suite".to_owned(), |name| format!("suite {}", name.display()))
}

/// In the order in which they first appear.
pub fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut seen, item| {
        if !seen.contains(&item) {
            seen.push(item);
        }
        seen
    })
}

/// What makes a row the same row in another run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key<'a> {
    pub kernel: &'a str,
    pub tool: &'a str,
    pub threads: u32,
    pub dataset: Dataset,
}

impl Key<'_> {
    pub fn label(&self) -> String {
        label(self.tool, self.threads)
    }
}

impl Row {
    pub fn key(&self) -> Key<'_> {
        Key { kernel: &self.kernel, tool: &self.tool, threads: self.threads, dataset: self.dataset }
    }

    pub fn is_timed(&self) -> bool {
        self.status == Status::Ok && !self.seconds.is_empty()
    }

    /// Whether it has a time that no check stands behind.
    pub fn is_unchecked(&self) -> bool {
        self.unchecked && self.is_timed()
    }

    /// Whether both have the same sizes and element type, as far as they say.
    pub fn same_problem(&self, other: &Self) -> bool {
        (self.sizes.is_empty() || other.sizes.is_empty() || self.sizes == other.sizes)
            && self.element.zip(other.element).is_none_or(|(one, other)| one == other)
    }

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
        let text = files::read_text(path)?;
        let parsed = serde_json::from_str::<Self>(&text);
        // The fields of a newer schema may not parse.
        let schema = || serde_json::from_str::<Value>(&text).ok()?["schema"].as_u64();
        let schema = parsed.as_ref().map_or_else(|_| schema(), |results| Some(results.schema.into()));
        if let Some(newer) = schema.filter(|schema| *schema > SCHEMA.into()) {
            bail!("{shown} has schema {newer}, and this polyopt reads schema {SCHEMA}\n  hint: use a newer polyopt");
        }
        let results = parsed.with_context(|| format!("{shown} is not a results file"))?;
        ensure!(results.schema == SCHEMA, "{shown} is not a results file of schema {SCHEMA}");
        Ok(results)
    }

    pub fn load_measured(path: &Path) -> Result<Self> {
        let results = Self::load(path)?;
        results.ensure_measured(path.display()).map(|()| results)
    }

    pub fn load_finished(path: &Path) -> Result<Self> {
        let (results, shown) = (Self::load(path)?, path.display());
        ensure!(!results.unfinished, "{shown} is unfinished\n  hint: finish it with polyopt bench --resume --out FILE");
        Ok(results)
    }

    /// A run that can go into a history: measured, finished, and not just a shard.
    pub fn load_whole(path: &Path) -> Result<Self> {
        let (results, shown) = (Self::load_finished(path)?, path.display());
        if let Some(shard) = results.shard {
            bail!("{shown} is only the shard {shard} of a run\n  hint: join the shards with polyopt merge");
        }
        results.ensure_measured(shown).map(|()| results)
    }

    /// It must have rows, each of them once, and only times that a clock could have given.
    pub fn ensure_measured(&self, shown: impl fmt::Display) -> Result<()> {
        ensure!(!self.results.is_empty(), "{shown} has no results");
        let mut seen = HashSet::new();
        for row in &self.results {
            let name = || format!("{:?} on {:?}", row.label(), row.kernel);
            ensure!(seen.insert(row.key()), "{shown} has two rows for {}", name());
            let impossible = row.seconds.iter().find(|seconds| !POSSIBLE_SECONDS.contains(seconds));
            if let Some(seconds) = impossible.filter(|_| row.status == Status::Ok) {
                bail!("{shown} has the impossible time {seconds:?} for {}", name());
            }
        }
        Ok(())
    }

    pub fn start_time(&self) -> Option<SystemTime> {
        humantime::parse_rfc3339_weak(&self.started.trim().to_uppercase()).ok()
    }

    /// The load, if it is high enough to have spoilt the times.
    pub fn heavy_load(&self) -> Option<f64> {
        self.load.filter(|load| *load > LOADED_ABOVE)
    }

    pub fn load_warning(&self) -> Option<String> {
        let load = self.heavy_load()?;
        Some(format!("the machine was loaded: other processes kept {load:.1} cores busy, so the times may be too long"))
    }

    pub fn row(&self, key: Key) -> Option<&Row> {
        self.results.iter().find(|row| row.key() == key)
    }

    pub fn datasets(&self) -> Vec<Dataset> {
        distinct(self.results.iter().map(|row| row.dataset))
    }

    /// One of `settings`, or null if the option was not given.
    pub fn setting(&self, name: &str) -> &Value {
        let is_given = |value: &&Value| **value != false && value.as_array().is_none_or(|list| !list.is_empty());
        self.settings.get(name).filter(is_given).unwrap_or(&Value::Null)
    }

    fn words_of(&self, setting: &str) -> impl Iterator<Item = &str> {
        self.setting(setting).as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    fn has_own_programs(&self) -> bool {
        self.words_of("kernels").any(is_source)
    }

    /// That of the built-in kernels, if the run measured them.
    pub fn kernel_revision(&self) -> Option<u64> {
        let is_built_in = !self.has_own_programs() && self.setting("suite").is_null();
        is_built_in.then(|| self.setting("kernel_revision").as_u64().unwrap_or(1))
    }

    /// The options beside the data set that change what is timed, in words.
    pub fn variant(&self) -> Vec<String> {
        let text = |name| self.setting(name).as_str();
        let sizes = self.setting("sizes").as_array().into_iter().flatten();
        let sizes = sizes.filter_map(|size| Some(format!("{}={}", size[0].as_str()?.to_uppercase(), size[1])));
        let revision = self.kernel_revision().filter(|revision| *revision > 1);
        let arguments = self.words_of("arguments").collect::<Vec<_>>().join(" ");
        let others = [
            text("type").map(str::to_owned),
            self.setting("no_fma").as_bool().map(|_| "no FMA".to_owned()),
            self.setting("no_flush").as_bool().map(|_| "caches not flushed".to_owned()),
            text("prototypes").map(|style| format!("{style} prototypes")),
            text("cpu").filter(|cpu| *cpu != "native").map(|cpu| format!("for {cpu}")),
            text("suite").map(suite_name),
            self.has_own_programs().then(|| "own programs".to_owned()),
            text("timer").map(|_| "own timer".to_owned()),
            (!arguments.is_empty()).then(|| format!("arguments {arguments}")),
            revision.map(|revision| format!("kernel revision {revision}")),
        ];
        sizes.chain(others.into_iter().flatten()).collect()
    }

    /// The data set, and the options that change what is timed.
    pub fn workload(&self, dataset: Dataset) -> String {
        [vec![dataset.name()], self.variant()].concat().join(", ")
    }

    /// A hash is cut short; any other text stays whole.
    pub fn short_commit(&self) -> &str {
        let is_hash = self.commit.len() >= 40 && self.commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hash { &self.commit[..10] } else { &self.commit }
    }

    pub fn title(&self) -> String {
        format!("{} ({})", self.short_commit(), self.started)
    }

    pub fn as_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        files::write_output(path, self.as_json()?.as_bytes())
    }
}
