//! The `polyopt` command.

pub(crate) mod arguments;
mod builder;
mod commands;
mod compare;
mod compilers;
mod doctor;
mod drivers;
mod exit;
mod explain;
mod flags;
mod formats;
mod input;
mod installation;
mod manual;
mod optimize;
pub(crate) mod output;
mod ptxas;
mod run;
mod schedule_files;
mod tune;
mod verify;

use crate::Error;
use clap::{CommandFactory, Parser};
use commands::CommandLine;
use exit::{EXIT_BAD_INPUT, EXIT_BUG};
use polyopt_polybench::say;
use std::process::ExitCode;

/// Runs the command that this process was started with.
pub fn command_line() -> ExitCode {
    let CommandLine { command, optimize: arguments } = CommandLine::parse_from(crate::stand_ins::process_arguments());
    if let Some(misuse) = command.as_ref().map_or(arguments.misuse(), commands::Command::misuse) {
        CommandLine::command().error(clap::error::ErrorKind::ArgumentConflict, misuse).exit();
    }
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| match command {
        Some(command) => command.run(),
        None => optimize::run(&arguments),
    }));
    let outcome =
        outcome.unwrap_or_else(|_| Err(Error::Bug("a panic, whose message is above; please report it".into()).into()));
    outcome.unwrap_or_else(|error| {
        say!("error: {error:#}");
        ExitCode::from(if matches!(error.downcast_ref(), Some(Error::Bug(_))) { EXIT_BUG } else { EXIT_BAD_INPUT })
    })
}
