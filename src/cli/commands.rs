//! The subcommands.

use super::{explain, installation, tune};
use crate::cc;
use anyhow::Result;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show each nest's model, dependences, schedule and loops, and the reasons for them
    Explain(Box<explain::Arguments>),
    /// Measure other schedules by running the program, and save the best
    Tune(Box<tune::Arguments>),
    #[command(flatten)]
    Compiler(cc::Command),
    #[command(flatten)]
    Harness(polyopt_polybench::Command),
    #[command(flatten)]
    Installation(installation::Command),
}

impl Command {
    pub fn misuse(&self) -> Option<&'static str> {
        match self {
            Command::Explain(arguments) => arguments.wishes.misuse(None),
            Command::Tune(arguments) => arguments.misuse(),
            _ => None,
        }
    }

    pub fn run(self) -> Result<ExitCode> {
        match self {
            Command::Explain(arguments) => explain::run(&arguments),
            Command::Tune(arguments) => tune::run(&arguments),
            Command::Compiler(command) => command.run(),
            Command::Harness(command) => polyopt_polybench::run(command),
            Command::Installation(command) => command.run(),
        }
    }
}
