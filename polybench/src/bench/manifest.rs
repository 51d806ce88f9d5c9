//! Describes a folder of built programs that is measured on another machine.

use super::failure::Failure;
use super::job::{Job, Purpose};
use super::settings::Settings;
use crate::problem::Prototypes;
use crate::results::ToolRecord;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const SCHEMA: u32 = 1;
pub const MANIFEST: &str = "manifest.json";
pub const PROGRAMS: &str = "programs";

/// The fields are documented in docs/other-machines.md.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub schema: u32,
    /// With the exporter's commit and the CPU filled in.
    pub settings: Settings,
    pub reference: String,
    pub tools: BTreeMap<String, ToolRecord>,
    /// Each tool and thread count.
    #[serde(rename = "entrants")]
    pub configs: Vec<(String, u32)>,
    /// By [`program_name`].
    pub programs: BTreeMap<String, Build>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Build {
    Done {
        compile_seconds: f64,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        summary: Vec<String>,
    },
    Failed(Failure),
}

/// Where a program lies under [`PROGRAMS`].
pub fn program_name(job: Job) -> String {
    let prototypes = if job.prototypes == Prototypes::C99 { ".c99" } else { "" };
    let purpose = match job.purpose {
        Purpose::Timed => "",
        Purpose::Disturbed => ".disturbed",
        Purpose::Traced => ".traced",
    };
    format!("{}/{}{prototypes}{purpose}", job.config.label(), job.problem.name)
}
