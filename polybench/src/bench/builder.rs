//! Where a run's programs come from, and the scratch folder in which they are built and run.

use super::failure::Attempt;
use super::import::Export;
use super::job::{Executable, Job};
use super::settings::Settings;
use super::toolchain::Toolchain;
use super::tools::{Configuration, Tools};
use crate::machine::Limits;
use crate::process::Scratch;
use crate::tool::{Placeholders, Tool};
use anyhow::{Context, Result, anyhow, bail};
use std::path::Path;

pub struct Builder {
    pub scratch: Scratch,
    origin: Origin,
}

enum Origin {
    Compiled(Toolchain),
    Exported(Box<Export>),
}

impl Builder {
    /// With an export, no compiler is needed.
    pub fn open(settings: &Settings, polyopt: Option<&Path>, export: Option<Export>) -> Result<Self> {
        let scratch = Scratch::new().context("cannot make a scratch folder")?;
        let origin = match export {
            Some(export) => Origin::Exported(Box::new(export)),
            None => Origin::Compiled(Toolchain::open(settings, polyopt, &scratch.path)?),
        };
        Ok(Self { scratch, origin })
    }

    pub fn placeholders(&self, config: &Configuration) -> Placeholders {
        config.placeholders(match &self.origin {
            Origin::Compiled(toolchain) => toolchain.programs.clone(),
            Origin::Exported(_) => Placeholders::default(),
        })
    }

    pub fn tools(&self, settings: &Settings, more_tools: &[Tool]) -> Result<Tools> {
        match &self.origin {
            Origin::Compiled(Toolchain { reference_name, programs, .. }) => {
                Tools::choose(settings, more_tools, reference_name, programs, &self.scratch.path)
            }
            Origin::Exported(export) => export.tools(settings),
        }
    }

    /// What [`Self::build`] does, in a word for the user.
    pub fn activity(&self) -> &'static str {
        match &self.origin {
            Origin::Compiled(_) => "building",
            Origin::Exported(_) => "reading the export",
        }
    }

    pub fn limits(&self) -> Result<Limits> {
        let Origin::Compiled(toolchain) = &self.origin else { bail!("measuring the limits needs a compiler") };
        toolchain.limits(&self.scratch).map_err(|failure| anyhow!("cannot measure the limits: {}", failure.message))
    }

    pub fn build(&self, job: Job) -> Attempt<Executable> {
        match &self.origin {
            Origin::Compiled(toolchain) => toolchain.build(job, &self.scratch),
            Origin::Exported(export) => export.executable(job),
        }
    }
}
