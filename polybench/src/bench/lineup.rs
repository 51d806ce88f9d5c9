//! Which tools run, with how many threads.

use super::options::{MOST_THREADS, Settings};
use super::toolchain::Toolchain;
use crate::results::{self, ToolRecord};
use crate::tool::{self, Tool};
use crate::usage::{UsageError, find_named};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::Path;

const DEFAULT_TOOLS: [&str; 4] = ["clang", "gcc", "polly", "polyopt"];

/// One column of the results.
#[derive(Clone)]
pub struct Entrant {
    pub tool: Tool,
    pub threads: u32,
    /// Why the tool is unavailable.
    pub obstacle: Option<String>,
}

pub struct Lineup {
    pub entrants: Vec<Entrant>,
    /// Runs whether or not it is among the entrants.
    pub reference: Entrant,
    pub records: BTreeMap<String, ToolRecord>,
}

impl Lineup {
    pub fn choose(settings: &Settings, more_tools: &[Tool], toolchain: &Toolchain, scratch: &Path) -> Result<Self> {
        let mut tools = tool::built_in(scratch)?;
        let reference = find_named("tool", toolchain.reference_name, &tools, |tool| &tool.name)?.clone();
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

        let mut lineup = Self {
            entrants: Vec::new(),
            records: BTreeMap::from([(reference.name.clone(), record(&reference, toolchain, scratch)?)]),
            reference: Entrant { tool: reference, threads: 1, obstacle: None },
        };
        for wanted in if settings.tools.is_empty() { &defaults } else { &settings.tools } {
            let (tool, thread_counts) = resolve(wanted, &tools, &settings.threads)?;
            let obstacle = tool.obstacle(&toolchain.programs, scratch);
            lineup.records.insert(tool.name.clone(), record(tool, toolchain, scratch)?);
            for threads in thread_counts {
                let entrant = Entrant { tool: tool.clone(), threads, obstacle: obstacle.clone() };
                if !lineup.entrants.contains(&entrant) {
                    lineup.entrants.push(entrant);
                }
            }
        }
        Ok(lineup)
    }
}

impl Entrant {
    pub fn label(&self) -> String {
        results::label(&self.tool.name, self.threads)
    }
}

impl PartialEq for Entrant {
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

fn record(tool: &Tool, toolchain: &Toolchain, scratch: &Path) -> Result<ToolRecord> {
    let mut record: ToolRecord = serde_json::from_value(serde_json::to_value(&tool.recipe)?)?;
    record.recipe.retain(|_, value| !value.is_null());
    record.version = tool.version(&toolchain.programs, scratch);
    Ok(record)
}
