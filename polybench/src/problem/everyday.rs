//! The second built-in suite: loops in the spellings of real programs.

use super::instance::{Origin, Problem};
use super::kinds::Dataset;
use super::suite;
use crate::process::Scratch;
use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use std::path::Path;
use std::sync::Arc;

/// What its programs print.
pub const TIMER: &str = r"kernel took (\S+) s";

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/everyday");

/// A folder of that name comes first.
pub fn is_named_by(suite: &Path) -> bool {
    suite.as_os_str().eq_ignore_ascii_case("everyday") && !suite.exists()
}

pub fn problems(dataset: Dataset) -> Result<Vec<Problem>> {
    let folder = Arc::new(Scratch::new().context("cannot make a scratch folder")?);
    SOURCES.extract(&folder.path).context("cannot write the suite's sources")?;
    let mut problems = suite::problems(&folder.path, dataset)?;
    for problem in &mut problems {
        if let Origin::Outside(program) = &mut problem.origin {
            program.own_folder = Some(folder.clone());
        }
    }
    Ok(problems)
}
