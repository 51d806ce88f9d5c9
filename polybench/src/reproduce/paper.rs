//! The file that describes a paper. Its keys are documented in docs/papers.md.

use crate::bench::MOST_THREADS;
use crate::problem::{Dataset, Element, Problem, Selection};
use crate::results::{self, POSSIBLE_SECONDS};
use crate::statistics::Statistic;
use crate::tool::{self, Recipe, Tool};
use crate::usage::find_named;
use anyhow::{Result, anyhow, bail, ensure};
use serde::{Deserialize, Deserializer, de};
use std::collections::BTreeMap;
use std::path::Path;

const SCHEMA: i64 = 1;
const DEFAULT_TOLERANCE_PERCENT: f64 = 15.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Paper {
    #[serde(rename = "schema")]
    _schema: de::IgnoredAny,
    pub title: Text,
    pub citation: Text,
    /// Where the figures were read.
    pub source: Option<Text>,
    #[serde(deserialize_with = "in_any_case")]
    pub dataset: Dataset,
    #[serde(default, rename = "type", deserialize_with = "some_in_any_case")]
    pub element: Option<Element>,
    pub runs: u32,
    #[serde(deserialize_with = "in_any_case")]
    pub statistic: Statistic,
    #[serde(default = "yes")]
    pub flush_caches: bool,
    /// The first is the baseline.
    pub columns: Vec<Column>,
    /// Kernels that count towards no mean.
    #[serde(default)]
    pub left_out: Vec<String>,
    #[serde(default)]
    pub differences: Vec<Text>,
    #[serde(default)]
    pub machine: Host,
    #[serde(default)]
    pub versions: BTreeMap<Name, Text>,
    /// For each tool that has no recipe, why.
    #[serde(default)]
    pub not_runnable: BTreeMap<Name, Text>,
    #[serde(default, rename = "tools")]
    recipes: BTreeMap<String, Recipe>,
    #[serde(skip)]
    pub tools: Vec<Tool>,
    #[serde(default, rename = "claim")]
    pub claims: Vec<Claim>,
    /// For each kernel, a time for each column; NaN where there is none.
    seconds: BTreeMap<String, Vec<f64>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Host {
    pub cpu: Option<Text>,
    pub cores: Option<usize>,
    pub caches: Option<Text>,
    pub memory_gb: Option<f64>,
    pub system: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Claim {
    pub text: Text,
    pub column: Column,
    /// The baseline, unless given.
    pub over: Option<Column>,
    /// All that are not left out, unless given.
    #[serde(default)]
    pub kernels: Vec<String>,
    /// As the paper's text states it.
    pub speedup: Option<f64>,
    #[serde(default = "default_tolerance")]
    pub tolerance_percent: f64,
}

/// A user's words, on one line.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Text(String);

/// A tool's name, whose letter case does not count.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "String")]
pub struct Name(String);

#[derive(PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Column {
    pub tool: Name,
    pub threads: u32,
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.replace(char::is_control, " ").split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

impl std::fmt::Display for Text {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl From<String> for Name {
    fn from(name: String) -> Self {
        Self(Text::from(name).0.to_lowercase())
    }
}

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Column {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (tool, threads) = text.split_once('@').unwrap_or((&text, "1"));
        let threads = threads.trim().parse().ok().filter(|threads| (1..=MOST_THREADS).contains(threads));
        let threads = threads.ok_or(format!("after @ comes a number of threads, from 1 to {MOST_THREADS}"))?;
        Ok(Self { tool: tool.to_owned().into(), threads })
    }
}

impl Column {
    pub fn label(&self) -> String {
        results::label(self.tool.as_str(), self.threads)
    }
}

fn yes() -> bool {
    true
}

fn default_tolerance() -> f64 {
    DEFAULT_TOLERANCE_PERCENT
}

fn in_any_case<'de, D: Deserializer<'de>, T: de::DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    T::deserialize(de::value::StringDeserializer::new(Name::deserialize(deserializer)?.0))
}

fn some_in_any_case<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Element>, D::Error> {
    in_any_case(deserializer).map(Some)
}

/// A mistake in a file is not one on the command line, so it must not exit as one.
fn known<'a, T>(kind: &str, wanted: &str, items: &'a [T], name_of: impl Fn(&T) -> &str) -> Result<&'a T> {
    find_named(kind, wanted, items, name_of).map_err(|error| anyhow!("{error}"))
}

impl Paper {
    pub fn parse(text: &str, home: &Path) -> Result<Self> {
        let schema = text.parse::<toml::Table>()?.get("schema").and_then(toml::Value::as_integer);
        match schema {
            Some(SCHEMA) => {}
            Some(other) => bail!("the schema is {other}, and this polyopt reads papers of schema {SCHEMA}"),
            None => bail!("there is no `schema = {SCHEMA}`\n  hint: polyopt reproduce polygeist --print shows a paper"),
        }
        let mut paper: Self = toml::from_str(text)?;
        ensure!(paper.runs > 0, "`runs` must be at least 1");
        ensure!(paper.element != Some(Element::Int), "`type` is double or float");
        paper.tools = tool::from_recipes(std::mem::take(&mut paper.recipes), home)?;
        paper.check_columns(home)?;
        paper.settle_kernel_names()?;
        paper.check_seconds()?;
        paper.check_claims()?;
        Ok(paper)
    }

    fn check_columns(&self, home: &Path) -> Result<()> {
        let [baseline, _, ..] = &self.columns[..] else { bail!("`columns` needs a baseline and at least one more") };
        ensure!(
            !self.not_runnable.contains_key(&baseline.tool),
            "the baseline, {}, must be runnable",
            baseline.label()
        );
        let tools = [self.tools.clone(), tool::built_in(home)?].concat();
        for (place, column) in self.columns.iter().enumerate() {
            let label = column.label();
            ensure!(!self.columns[..place].contains(column), "the column {label} is there twice");
            if !self.not_runnable.contains_key(&column.tool) {
                let tool = known("tool", column.tool.as_str(), &tools, |tool| &tool.name)?;
                ensure!(tool.name == column.tool.as_str(), "the column {label} must spell its tool as `{}`", tool.name);
                ensure!(
                    column.threads == 1 || tool.recipe.parallel.is_some(),
                    "the column {label} has threads, but its tool has no `parallel` key"
                );
            }
        }
        Ok(())
    }

    fn settle_kernel_names(&mut self) -> Result<()> {
        let all = self.problems(self.dataset, &[])?;
        for (wanted, times) in std::mem::take(&mut self.seconds) {
            let name = &known("kernel", &wanted, &all, |problem| &problem.name)?.name;
            ensure!(self.seconds.insert(name.clone(), times).is_none(), "[seconds] has {name} twice");
        }
        let published = self.kernels();
        for name in self.left_out.iter_mut().chain(self.claims.iter_mut().flat_map(|claim| &mut claim.kernels)) {
            *name = known("published kernel", name, &published, String::as_str)?.clone();
        }
        Ok(())
    }

    fn check_seconds(&self) -> Result<()> {
        ensure!(!self.seconds.is_empty(), "[seconds] has no kernels");
        for (kernel, times) in &self.seconds {
            let (found, wanted) = (times.len(), self.columns.len());
            ensure!(found == wanted, "{kernel} has {found} times for {wanted} columns\n  hint: write nan for a gap");
            if let Some(time) = times.iter().find(|time| !time.is_nan() && !POSSIBLE_SECONDS.contains(time)) {
                bail!("{kernel} has the impossible time {time:?}");
            }
        }
        Ok(())
    }

    fn check_claims(&self) -> Result<()> {
        for claim in &self.claims {
            let text = &claim.text;
            for column in claim.over.iter().chain([&claim.column]) {
                ensure!(
                    self.columns.contains(column),
                    "the claim `{text}` names {}, which is no column",
                    column.label()
                );
            }
            let is_positive = |value: f64| value.is_finite() && value > 0.0;
            ensure!(claim.speedup.is_none_or(is_positive), "the claim `{text}` needs a `speedup` above 0");
            ensure!(is_positive(claim.tolerance_percent), "the claim `{text}` needs a `tolerance-percent` above 0");
        }
        Ok(())
    }

    pub fn kernels(&self) -> Vec<String> {
        self.seconds.keys().cloned().collect()
    }

    pub fn problems(&self, dataset: Dataset, kernels: &[String]) -> Result<Vec<Problem>> {
        Selection { suite: None, kernels, dataset, element: self.element, sizes: &[] }.problems()
    }

    pub fn seconds(&self, kernel: &str, column: usize) -> Option<f64> {
        self.seconds.get(kernel)?.get(column).copied().filter(|time| !time.is_nan())
    }

    /// The places of a claim's column, and of the one that it is set against.
    pub fn sides(&self, claim: &Claim) -> (usize, usize) {
        let place = |wanted| self.columns.iter().position(|column| Some(column) == wanted).unwrap_or_default();
        (place(Some(&claim.column)), place(claim.over.as_ref()))
    }

    pub fn kernels_of(&self, claim: &Claim) -> Vec<&str> {
        let counts = |kernel: &&String| match &claim.kernels[..] {
            [] => !self.left_out.contains(kernel),
            named => named.contains(kernel),
        };
        self.seconds.keys().filter(counts).map(String::as_str).collect()
    }
}
