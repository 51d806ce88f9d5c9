//! Builds the program with given settings, and runs it against the clock.

use crate::Options;
use crate::cli::builder::Builder;
use crate::cli::run::{Run, Runner};
use crate::cli::schedule_files::TunedNest;
use crate::cli::verify::Verifier;
use crate::directives::Directives;
use crate::pipeline::Analysis;
use anyhow::Result;
use inkwell::module::Module;
use polyopt_codegen::{Instruments, Target};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub struct Clock {
    pub end: Instant,
    pub interrupted: Arc<AtomicBool>,
}

impl Clock {
    pub fn has(&self, time: Duration) -> bool {
        !self.interrupted.load(Ordering::Relaxed) && Instant::now() + time < self.end
    }
}

pub struct Trials<'a, 'ctx> {
    pub module: &'a Module<'ctx>,
    pub target: &'a Target,
    pub options: Options,
    pub directives: Directives,
    pub builder: Builder<'a>,
    pub runner: Runner<'a>,
    pub verifier: Verifier<'a>,
    pub clock: &'a Clock,
}

impl<'a, 'ctx> Trials<'a, 'ctx> {
    pub fn plan(&self, nests: impl IntoIterator<Item = TunedNest>) -> Result<Analysis<'a, 'ctx>> {
        let schedules = nests.into_iter().map(|nest| nest.saved("a candidate")).collect();
        let directives = Directives { schedules, ..self.directives.clone() };
        Ok(Analysis::with_directives(self.module, self.target, &self.options, true, &directives)?)
    }

    pub fn build(&self, analysis: &mut Analysis, name: &str, originals_only: bool) -> Result<PathBuf> {
        self.builder.executable(
            analysis,
            name,
            Instruments { profile: false, trace: false, record: true, originals_only },
        )
    }

    /// `None` if it takes longer than `limit`, or the search must end.
    pub fn run(&self, executable: &Path, limit: Duration) -> Result<Option<Run>> {
        let started = Instant::now();
        self.runner.run(executable, || started.elapsed() > limit || !self.clock.has(Duration::ZERO))
    }
}
