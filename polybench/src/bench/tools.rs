//! Which tools run, with how many threads.

use super::settings::{MOST_THREADS, Settings};
use crate::results::{self, ToolRecord};
use crate::tool::{self, Placeholders, Tool};
use crate::usage::{UsageError, find_named};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::Path;

const DEFAULT_TOOLS: [&str; 4] = ["clang", "gcc", "polly", "polyopt"];

/// A tool and a thread count: one column of the results.
#[derive(Clone)]
pub struct Configuration {
    pub tool: Tool,
    pub threads: u32,
    /// Why the tool is unavailable.
    pub obstacle: Option<String>,
}

pub struct Tools {
    pub configs: Vec<Configuration>,
    /// Runs whether or not it is among them.
    pub reference: Configuration,
    pub records: BTreeMap<String, ToolRecord>,
}

impl Tools {
    pub fn choose(
        settings: &Settings,
        more_tools: &[Tool],
        reference: &str,
        programs: &Placeholders,
        scratch: &Path,
    ) -> Result<Self> {
        let mut tools = tool::built_in(scratch)?;
        let reference = find_named("tool", reference, &tools, |tool| &tool.name)?.clone();
        let mut defaults = DEFAULT_TOOLS.map(str::to_owned).to_vec();
        let from_file = settings.tools_file.as_deref().map(tool::from_file).transpose()?.unwrap_or_default();
        for own in from_file.into_iter().chain(more_tools.iter().cloned()) {
            if tools.iter().any(|tool| tool.name == own.name) {
                let hint = format!("call yours something else, such as `my-{}`", own.name);
                return Err(UsageError::new(format!("the tool `{}` is built in", own.name), hint).into());
            }
            defaults.push(own.name.clone());
            tools.push(own);
        }

        let mut chosen = Self {
            configs: Vec::new(),
            records: BTreeMap::from([(reference.name.clone(), record(&reference, programs, scratch)?)]),
            reference: Configuration { tool: reference, threads: 1, obstacle: None },
        };
        for wanted in if settings.tools.is_empty() { &defaults } else { &settings.tools } {
            let (tool, thread_counts) = resolve(wanted, &tools, &settings.threads)?;
            let obstacle = tool.obstacle(programs, scratch);
            chosen.records.insert(tool.name.clone(), record(tool, programs, scratch)?);
            for threads in thread_counts {
                let config = Configuration { tool: tool.clone(), threads, obstacle: obstacle.clone() };
                if !chosen.configs.contains(&config) {
                    chosen.configs.push(config);
                }
            }
        }
        Ok(chosen)
    }
}

impl Configuration {
    pub fn label(&self) -> String {
        results::label(&self.tool.name, self.threads)
    }

    /// Adds `{here}` and `{threads}`.
    pub fn placeholders(&self, programs: Placeholders) -> Placeholders {
        programs.with("here", &self.tool.home).with("threads", self.threads.to_string())
    }
}

impl PartialEq for Configuration {
    fn eq(&self, other: &Self) -> bool {
        self.tool.name == other.tool.name && self.threads == other.threads
    }
}

fn resolve<'a>(wanted: &str, tools: &'a [Tool], threads: &[u32]) -> Result<(&'a Tool, Vec<u32>), UsageError> {
    let (name, count) = wanted.split_once('@').map_or((wanted, None), |(name, count)| (name, Some(count)));
    let tool = find_named("tool", name, tools, |tool| &tool.name)?;
    let threaded = tool.recipe.parallel.is_some();
    let refuse = |hint: String| Err(UsageError::new(format!("cannot run `{wanted}`"), hint));
    match count.map(|count| count.trim().parse::<u32>()) {
        None if threaded && !threads.is_empty() => Ok((tool, threads.to_vec())),
        None | Some(Ok(1)) => Ok((tool, vec![1])),
        Some(Ok(count @ 2..=MOST_THREADS)) if threaded => Ok((tool, vec![count])),
        Some(Ok(2..=MOST_THREADS)) => refuse(format!("{} does not use threads", tool.name)),
        Some(_) => refuse(format!("after @ comes a number of threads, from 1 to {MOST_THREADS}")),
    }
}

fn record(tool: &Tool, programs: &Placeholders, scratch: &Path) -> Result<ToolRecord> {
    let mut record: ToolRecord = serde_json::from_value(serde_json::to_value(&tool.recipe)?)?;
    record.recipe.retain(|_, value| !value.is_null());
    record.version = tool.version(programs, scratch);
    Ok(record)
}
