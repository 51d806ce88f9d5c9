//! Builds every program that a run times, on all cores, before anything is timed.

use super::builder::Builder;
use super::failure::{Attempt, Failure};
use super::job::{Executable, Job, Purpose};
use super::program::{Program, Runner};
use super::progress::Progress;
use super::settings::Settings;
use super::tools::Configuration;
use crate::parallel::in_parallel;
use crate::problem::{Dataset, Problem, Prototypes};
use crate::results::Status;

/// The programs for one kernel.
pub struct Item<'a> {
    pub problem: &'a Problem,
    pub reference: Attempt<Program<'a>>,
    pub entries: Vec<Entry<'a>>,
}

/// A tool's programs for one kernel: one for each style of prototypes that it may choose from.
pub struct Entry<'a> {
    pub config: &'a Configuration,
    /// The reference's entry has none of its own.
    pub programs: Vec<Attempt<Program<'a>>>,
}

impl Item<'_> {
    pub fn times_reference(&self) -> bool {
        self.entries.iter().any(|entry| entry.programs.is_empty())
    }

    /// Whether there is a program to check, and no reason to run the reference but its digests.
    pub fn needs_only_digests(&self) -> bool {
        !self.times_reference() && self.entries.iter().flat_map(|entry| &entry.programs).any(Result::is_ok)
    }
}

pub struct WorkList<'a> {
    pub settings: &'a Settings,
    pub builder: &'a Builder,
    pub runner: &'a Runner<'a>,
    pub reference: &'a Configuration,
}

impl<'a> WorkList<'a> {
    /// Leaves out the problems for which `wanted` gives no tool.
    pub fn build(&self, problems: &'a [Problem], wanted: impl Fn(&Problem) -> Vec<&'a Configuration>) -> Vec<Item<'a>> {
        let wanted = problems.iter().map(|problem| (problem, wanted(problem)));
        let wanted: Vec<_> = wanted.filter(|(_, configs)| !configs.is_empty()).collect();
        let own_jobs = |problem, config| {
            if config == self.reference { Vec::new() } else { self.jobs(problem, config, Purpose::Timed) }
        };
        let mut jobs = Vec::new();
        for (problem, configs) in &wanted {
            jobs.extend(configs.iter().flat_map(|config| own_jobs(problem, config)));
            jobs.extend(self.jobs(problem, self.reference, Purpose::Timed));
        }

        let program = |(&job, built): (&Job<'a>, Attempt<Executable>)| {
            Ok(Program { runner: self.runner, job, executable: built? })
        };
        let mut programs = jobs.iter().zip(self.build_all(&jobs)).map(program);
        let item = |(problem, configs): (&'a Problem, Vec<&'a Configuration>)| {
            let entry =
                |config| Entry { config, programs: programs.by_ref().take(own_jobs(problem, config).len()).collect() };
            let entries = configs.into_iter().map(entry).collect();
            let reference = programs.next().unwrap_or(Err(Failure::new(Status::BuildFailed, "nothing was built")));
            Item { problem, reference, entries }
        };
        wanted.into_iter().map(item).collect()
    }

    /// They come back in the order of the jobs.
    pub fn build_all(&self, jobs: &[Job]) -> Vec<Attempt<Executable>> {
        let progress = Progress::start(self.builder.activity(), jobs.len() as u64);
        in_parallel(jobs, |&job| {
            let built = self.builder.build(job);
            progress.advance(1);
            built
        })
    }

    /// One for each style of prototypes that the tool is tried with.
    pub fn jobs<'b>(&self, problem: &'b Problem, config: &'b Configuration, purpose: Purpose) -> Vec<Job<'b>> {
        let styles = match (self.settings.prototypes, &config.tool.recipe.prototypes) {
            (Some(forced), _) => vec![forced],
            (None, own) if own.is_empty() || !problem.is_polybench() => vec![Prototypes::Fixed],
            // Polly's builds are most of a MINI run, whose microseconds could not decide between them.
            (None, own) if own.len() > 1 && problem.dataset == Dataset::Mini => vec![Prototypes::Fixed],
            (None, own) => own.clone(),
        };
        styles.into_iter().map(|prototypes| Job { problem, config, prototypes, purpose }).collect()
    }
}
