//! The subcommands.

use super::installation;
use crate::cc;
use anyhow::Result;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Compiler(cc::Command),
    #[command(flatten)]
    Harness(polyopt_polybench::Command),
    #[command(flatten)]
    Installation(installation::Command),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Command::Compiler(command) => command.run(),
            Command::Harness(command) => polyopt_polybench::run(command),
            Command::Installation(command) => command.run(),
        }
    }
}
