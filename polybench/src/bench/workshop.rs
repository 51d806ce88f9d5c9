//! Where a run's programs come from, and the scratch folder in which they are built and run.

use super::export::Export;
use super::failure::{Attempt, OrStatus};
use super::lineup::{Entrant, Lineup};
use super::options::Settings;
use super::toolchain::{Builder, Toolchain};
use crate::problem::{Problem, Prototypes};
use crate::process::Scratch;
use crate::results::Status;
use crate::tool::{Placeholders, Tool};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

pub struct Workshop {
    scratch: Scratch,
    supply: Supply,
    pub time_limit: Duration,
    folders_made: AtomicUsize,
}

enum Supply {
    Compiled(Toolchain),
    Exported(Box<Export>),
}

/// A problem, and the objects that all tools' programs for it share. Thus all get the same inputs.
pub struct Subject {
    pub problem: Problem,
    pub support: OnceLock<Attempt<Vec<PathBuf>>>,
}

impl From<Problem> for Subject {
    fn from(problem: Problem) -> Self {
        Self { problem, support: OnceLock::new() }
    }
}

#[derive(Clone)]
pub struct Executable {
    pub path: PathBuf,
    pub prototypes: Prototypes,
    pub compile_time: Duration,
    /// What polyopt printed while it compiled.
    pub summary: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    AsAsked,
    /// With the opposite choice of FMA and with reassociation, to see how much rounding alone moves a result.
    Disturbed,
}

impl Workshop {
    /// With an export, no compiler is needed.
    pub fn open(settings: &Settings, polyopt: Option<&Path>, export: Option<Export>) -> Result<Self> {
        let scratch = Scratch::new().context("cannot make a scratch folder")?;
        let supply = match export {
            Some(export) => Supply::Exported(Box::new(export)),
            None => Supply::Compiled(Toolchain::open(settings, polyopt, &scratch.path)?),
        };
        Ok(Self { scratch, supply, time_limit: settings.time_limit(), folders_made: AtomicUsize::new(0) })
    }

    pub fn folder(&self) -> &Path {
        &self.scratch.path
    }

    pub fn new_folder(&self) -> Attempt<PathBuf> {
        let folder = self.folder().join(self.folders_made.fetch_add(1, Ordering::Relaxed).to_string());
        fs::create_dir(&folder).or_status(Status::BuildFailed)?;
        Ok(folder)
    }

    pub fn placeholders(&self, entrant: &Entrant) -> Placeholders {
        let programs = match &self.supply {
            Supply::Compiled(toolchain) => toolchain.programs.clone(),
            Supply::Exported(_) => Placeholders::default(),
        };
        programs.with("here", &entrant.tool.home).with("threads", entrant.threads.to_string())
    }

    pub fn lineup(&self, settings: &Settings, more_tools: &[Tool]) -> Result<Lineup> {
        match &self.supply {
            Supply::Compiled(toolchain) => Lineup::choose(settings, more_tools, toolchain, self.folder()),
            Supply::Exported(export) => export.lineup(settings),
        }
    }

    /// What [`Self::build`] does, in a word for the user.
    pub fn activity(&self) -> &'static str {
        match &self.supply {
            Supply::Compiled(_) => "building",
            Supply::Exported(_) => "reading the export",
        }
    }

    pub fn build(
        &self,
        subject: &Subject,
        entrant: &Entrant,
        prototypes: Prototypes,
        rounding: Rounding,
    ) -> Attempt<Executable> {
        match &self.supply {
            Supply::Compiled(toolchain) => {
                Builder { toolchain, workshop: self }.build(subject, entrant, prototypes, rounding)
            }
            Supply::Exported(export) => export.executable(&subject.problem, entrant, prototypes, rounding),
        }
    }
}
