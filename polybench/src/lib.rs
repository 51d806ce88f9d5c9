//! Builds, checks and times PolyBench with any compiler.

#![warn(clippy::print_stderr, clippy::print_stdout, reason = "they panic on a closed pipe")]

mod arrays;
mod bench;
mod compare;
mod console;
mod diff;
mod files;
mod machine;
mod problem;
mod process;
mod results;
mod statistics;
mod summary;
mod tool;
mod usage;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build, check and time the PolyBench kernels with several compilers
    Bench(Box<bench::Options>),
    /// Compare two of PolyBench's array dumps; exits 0 if they are the same, 4 if not
    Diff(diff::Options),
    /// Say which kernels got slower or faster between two runs; exits 4 on a regression, 1 if it cannot tell
    Compare(compare::Options),
}

const EXIT_USAGE: u8 = 2;
const EXIT_FAILED_CHECK: u8 = 4;

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    let passed = match command {
        Command::Bench(options) => bench::run(*options),
        Command::Diff(options) => diff::run(&options),
        Command::Compare(options) => compare::run(&options),
    };
    match passed {
        Ok(true) => Ok(ExitCode::SUCCESS),
        Ok(false) => Ok(ExitCode::from(EXIT_FAILED_CHECK)),
        Err(error) if error.is::<usage::UsageError>() => {
            say!("error: {error:#}");
            Ok(ExitCode::from(EXIT_USAGE))
        }
        Err(error) => Err(error),
    }
}
