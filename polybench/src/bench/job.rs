//! One program to build, and what comes of it.

use super::tools::Configuration;
use crate::problem::{Problem, Prototypes};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub problem: &'a Problem,
    pub config: &'a Configuration,
    pub prototypes: Prototypes,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Timed,
    /// With the opposite choice of FMA and with reassociation, to see how much rounding alone moves a result.
    Disturbed,
    /// With the tool's trace, which would slow a timed program.
    Traced,
}

#[derive(Clone)]
pub struct Executable {
    pub path: PathBuf,
    pub compile_time: Duration,
    /// What polyopt printed while it compiled.
    pub summary: Vec<String>,
}
