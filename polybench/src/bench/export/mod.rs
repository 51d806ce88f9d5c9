//! A folder of built programs that is measured on another machine, by a copy of the harness that needs no LLVM.

mod read;
mod write;

pub use read::Export;
pub use write::Destination;

use super::failure::Failure;
use super::lineup::Entrant;
use super::options::Settings;
use super::workshop::Rounding;
use crate::problem::{Problem, Prototypes};
use crate::results::ToolRecord;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const SCHEMA: u32 = 1;
const MANIFEST: &str = "manifest.json";
const PROGRAMS: &str = "programs";

/// The fields are documented in docs/benchmarking.md.
#[derive(Serialize, Deserialize)]
struct Manifest {
    schema: u32,
    /// With the exporter's commit and the CPU filled in.
    settings: Settings,
    reference: String,
    tools: BTreeMap<String, ToolRecord>,
    /// Each tool and thread count.
    entrants: Vec<(String, u32)>,
    /// By [`program_name`].
    programs: BTreeMap<String, Build>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Build {
    Done {
        compile_seconds: f64,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        summary: Vec<String>,
    },
    Failed(Failure),
}

/// Where a program lies under [`PROGRAMS`].
fn program_name(problem: &Problem, entrant: &Entrant, prototypes: Prototypes, rounding: Rounding) -> String {
    let prototypes = if prototypes == Prototypes::C99 { ".c99" } else { "" };
    let rounding = if rounding == Rounding::Disturbed { ".disturbed" } else { "" };
    format!("{}/{}{prototypes}{rounding}", entrant.label(), problem.name)
}
