//! `--from`: takes the settings, the tools and the programs from an exported folder.

use super::failure::{Attempt, Failure, OrStatus};
use super::job::{Executable, Job};
use super::manifest::{Build, MANIFEST, Manifest, PROGRAMS, SCHEMA, program_name};
use super::settings::Settings;
use super::tools::{Configuration, Tools};
use crate::files;
use crate::problem::Problem;
use crate::results::Status;
use crate::tool::Tool;
use crate::usage::{UsageError, find_named};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The settings that do not go into the programs.
const CHOSEN_WHEN_RUN: [&str; 7] = ["kernels", "tools", "runs", "timeout", "dumps", "commit", "machine"];

pub struct Export {
    folder: PathBuf,
    manifest: Manifest,
}

impl Export {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let shown = path.display();
        ensure!(path.exists(), "{} has no {MANIFEST}\n  hint: make it with polyopt bench --export", folder.display());
        let not_a_manifest = || format!("{shown} is not the manifest of an export");
        let value: Value = serde_json::from_str(&files::read_text(&path)?).with_context(not_a_manifest)?;
        ensure!(value["schema"] == SCHEMA, "{shown} is not a manifest of schema {SCHEMA}\n  hint: export again");
        let manifest = serde_json::from_value(value).with_context(not_a_manifest)?;
        Ok(Self { folder: std::path::absolute(folder)?, manifest })
    }

    pub fn references_path(&self) -> PathBuf {
        self.folder.join("references.json")
    }

    /// The export's settings, with those that were given in their place where that needs no new build.
    pub fn settings(&self, given: &Settings) -> Result<Settings> {
        let mut merged = serde_json::to_value(&self.manifest.settings)?;
        let (given, unset) = (serde_json::to_value(given)?, serde_json::to_value(Settings::default())?);
        for (name, value) in given.as_object().into_iter().flatten().filter(|(name, value)| unset[name] != **value) {
            if merged[name] != *value && !CHOSEN_WHEN_RUN.contains(&name.as_str()) {
                let problem = format!("the programs were exported with another choice of {}", name.replace('_', "-"));
                return Err(UsageError::new(problem, "leave the option out, or export again with it").into());
            }
            merged[name] = value.clone();
        }
        Ok(serde_json::from_value(merged)?)
    }

    pub fn problems(&self, settings: &Settings) -> Result<Vec<Problem>> {
        let exported = self.manifest.settings.selection().problems()?;
        let find = |wanted: &String| find_named("exported kernel", wanted, &exported, |problem| &problem.name);
        let chosen = settings.kernels.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let is_chosen = |problem: &&Problem| chosen.is_empty() || chosen.iter().any(|one| one.name == problem.name);
        Ok(exported.iter().filter(is_chosen).cloned().collect())
    }

    pub fn tools(&self, settings: &Settings) -> Result<Tools> {
        let reference = self.config(&self.manifest.reference, 1)?;
        let exported = self.manifest.configs.iter().map(|(tool, threads)| self.config(tool, *threads));
        let mut exported = exported.collect::<Result<Vec<_>>>()?;
        let mut configs = if settings.tools.is_empty() { exported.clone() } else { Vec::new() };
        if !exported.contains(&reference) {
            exported.push(reference.clone());
        }
        for wanted in &settings.tools {
            for config in matching(wanted, &exported)? {
                if !configs.contains(config) {
                    configs.push(config.clone());
                }
            }
        }
        let mut records = self.manifest.tools.clone();
        records.retain(|name, _| configs.iter().chain([&reference]).any(|config| config.tool.name == *name));
        Ok(Tools { configs, reference, records })
    }

    fn config(&self, name: &str, threads: u32) -> Result<Configuration> {
        let damaged = || format!("{MANIFEST} does not describe the tool `{name}`");
        let record = self.manifest.tools.get(name).with_context(damaged)?;
        let recipe = serde_json::from_value(record.recipe.clone().into()).with_context(damaged)?;
        let tool = Tool { name: name.to_owned(), home: self.folder.clone(), recipe };
        Ok(Configuration { tool, threads, obstacle: None })
    }

    pub fn executable(&self, job: Job) -> Attempt<Executable> {
        let name = program_name(job);
        match self.manifest.programs.get(&name) {
            Some(Build::Done { compile_seconds, summary }) => {
                let compile_time = Duration::try_from_secs_f64(*compile_seconds).or_status(Status::BuildFailed)?;
                Ok(Executable { path: self.folder.join(PROGRAMS).join(name), compile_time, summary: summary.clone() })
            }
            Some(Build::Failed(failure)) => Err(failure.clone()),
            None => Err(Failure::new(Status::BuildFailed, format!("{MANIFEST} does not list {name}"))),
        }
    }
}

/// `TOOL` stands for each thread count that was exported, and `TOOL@N` for one.
fn matching<'a>(wanted: &str, exported: &'a [Configuration]) -> Result<Vec<&'a Configuration>, UsageError> {
    let (name, count) = wanted.split_once('@').map_or((wanted, None), |(name, count)| (name, Some(count.trim())));
    let name = &find_named("exported tool", name, exported, |config| &config.tool.name)?.tool.name;
    let of_tool = || exported.iter().filter(|config| config.tool.name == *name);
    let found: Vec<_> = of_tool().filter(|one| count.is_none_or(|count| count.parse() == Ok(one.threads))).collect();
    if found.is_empty() {
        let labels: Vec<String> = of_tool().map(|config| format!("{name}@{}", config.threads)).collect();
        return Err(UsageError::new(format!("`{wanted}` was not exported"), format!("there is {}", labels.join(", "))));
    }
    Ok(found)
}
