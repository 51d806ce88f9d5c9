//! The subcommands that help to install polyopt.

use super::arguments::CommandLine;
use anyhow::Result;
use clap::CommandFactory;
use std::io::Write;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the script that completes polyopt's arguments in a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let Command::Completions { shell } = self;
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut CommandLine::command(), "polyopt", &mut script);
        std::io::stdout().write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
