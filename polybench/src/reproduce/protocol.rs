//! A paper's protocol, as far as this machine and the command line allow.

use super::options::Options;
use super::paper::Paper;
use crate::bench::{self, DEFAULT_TIMEOUT_SECONDS, Settings};
use crate::problem::{Dataset, Problem};
use crate::results::{self, distinct};
use crate::tool::Tool;
use crate::{machine, summary, usage};
use anyhow::Result;
use std::path::Path;

/// A paper's `clang` has the paper's flags, and must not pass for the built-in one in the results.
const OWN_TOOL_PREFIX: &str = "paper-";
const TIMEOUT_OVER_LONGEST_TIME: f64 = 5.0;

pub struct Protocol<'a> {
    pub paper: &'a Paper,
    pub dataset: Dataset,
    pub runs: u32,
    pub kernels: Vec<Kernel>,
    /// For each of the paper's columns that is runnable, what stands for it.
    pub stand_ins: Vec<Option<StandIn>>,
    pub settings: Settings,
}

pub struct Kernel {
    pub name: String,
    /// Its operations here, over those in the paper.
    pub scale: f64,
}

/// A tool and a thread count, as the results name them.
#[derive(Clone, PartialEq)]
pub struct StandIn {
    pub tool: String,
    pub threads: u32,
}

impl StandIn {
    pub fn label(&self) -> String {
        results::label(&self.tool, self.threads)
    }
}

impl<'a> Protocol<'a> {
    pub fn new(paper: &'a Paper, options: &Options) -> Result<Self> {
        let (dataset, runs) = (options.dataset.unwrap_or(paper.dataset), options.runs.unwrap_or(paper.runs));
        let mut names = paper.kernels();
        usage::narrow(&mut names, "published kernel", &options.kernels, String::clone)?;
        let kernel = |(here, there): (Problem, Problem)| {
            let scale = here.operations().zip(there.operations()).map_or(1.0, |(here, there)| here / there);
            Kernel { name: here.name, scale }
        };
        let pairs = paper.problems(dataset, &names)?.into_iter().zip(paper.problems(paper.dataset, &names)?);
        let mut kernels: Vec<Kernel> = pairs.map(kernel).collect();
        kernels.sort_by(|one, other| one.name.cmp(&other.name));

        let most_threads = options.threads.unwrap_or(machine::cpus_by_preference().len().max(1) as u32);
        let stand_ins = paper.columns.iter().map(|column| {
            let name = column.tool.as_str();
            let prefix = if paper.tools.iter().any(|tool| tool.name == name) { OWN_TOOL_PREFIX } else { "" };
            let stand_in = StandIn { tool: format!("{prefix}{name}"), threads: column.threads.min(most_threads) };
            (!paper.not_runnable.contains_key(&column.tool)).then_some(stand_in)
        });
        let stand_ins: Vec<_> = stand_ins.collect();

        let settings = Settings {
            kernels: names,
            dataset: Some(dataset),
            tools: distinct(stand_ins.iter().flatten().map(StandIn::label).chain(options.also.iter().cloned())),
            runs: Some(runs),
            suite: options.suite.clone(),
            no_flush: !paper.flush_caches,
            element: paper.element,
            timeout: options.timeout.or(Some(time_limit(paper, &kernels))),
            commit: options.commit.clone(),
            machine: options.machine.clone(),
            ..Settings::default()
        };
        Ok(Self { paper, dataset, runs, kernels, stand_ins, settings })
    }

    pub fn bench_options(&self, path: &Path, options: &Options) -> bench::Options {
        let renamed = |tool: &Tool| Tool { name: format!("{OWN_TOOL_PREFIX}{}", tool.name), ..tool.clone() };
        let (settings, polyopt) = (self.settings.clone(), options.polyopt.clone());
        bench::Options::recording(settings, path.to_owned(), polyopt, summary::Format::default())
            .with_tools(self.paper.tools.iter().map(renamed).collect())
            .resuming(options.resume)
    }

    /// The place of the first of the paper's columns that this tool stands for.
    pub fn column_of(&self, tool: &str, threads: u32) -> Option<usize> {
        self.stand_ins.iter().position(|one| one.as_ref().is_some_and(|one| one.tool == tool && one.threads == threads))
    }

    /// A sentence for the top of every output, if the data set is not the paper's.
    pub fn scaling(&self) -> Option<String> {
        let (here, there) = (self.dataset, self.paper.dataset);
        let direction = if (here as u8) < there as u8 { "down" } else { "up" };
        let (here, there) = (here.name().to_uppercase(), there.name().to_uppercase());
        (here != there).then(|| format!("Scaled {direction}: measured at {here}, published at {there}."))
    }
}

fn time_limit(paper: &Paper, kernels: &[Kernel]) -> u32 {
    let times = kernels.iter().flat_map(|kernel| {
        (0..paper.columns.len()).filter_map(|column| Some(paper.seconds(&kernel.name, column)? * kernel.scale))
    });
    DEFAULT_TIMEOUT_SECONDS.max((TIMEOUT_OVER_LONGEST_TIME * times.fold(0.0, f64::max)) as u32)
}
