//! Builds, checks and times PolyBench with any compiler.

#![warn(clippy::print_stderr, clippy::print_stdout, reason = "they panic on a closed pipe")]

mod accept;
mod arrays;
mod bench;
mod chart;
mod compare;
mod console;
mod dashboard;
mod diff;
mod export;
mod files;
mod generated;
mod history;
mod machine;
mod merge;
mod nightly;
mod parallel;
mod problem;
mod process;
mod reproduce;
mod results;
mod shard;
mod statistics;
mod summary;
mod tool;
mod usage;

pub use files::read_text;
pub use problem::kernels_at_extralarge;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build, check and time the PolyBench kernels with several compilers
    Bench(Box<bench::Options>),
    /// Compare two of PolyBench's array dumps; exits 0 if they are the same, 4 if not
    Diff(diff::Options),
    /// Say which kernels got slower or faster between two runs; exits 4 on a regression, 1 if it cannot tell
    Compare(compare::Options),
    /// Build a static site from a folder of results
    Dashboard(dashboard::Options),
    /// Benchmark, store the run, compare it with the history and rebuild the site; exits 4 while a regression is open
    Nightly(Box<nightly::Options>),
    /// Accept an open regression, with a reason, so that it no longer fails the nightly run
    Accept(accept::Options),
    /// Join the shards of a run into one results file
    Merge(merge::Options),
    /// Write a run as a paper's table or figure, or for LNT, Bencher or github-action-benchmark
    Export(export::Options),
    /// Run a paper's protocol, and set what it published beside what this machine measures
    Reproduce(Box<reproduce::Options>),
}

const EXIT_USAGE: u8 = 2;
const EXIT_FAILED_CHECK: u8 = 4;

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    let passed = match command {
        Command::Bench(options) => bench::run(*options),
        Command::Diff(options) => diff::run(&options),
        Command::Compare(options) => compare::run(&options),
        Command::Dashboard(options) => dashboard::run(&options).map(|()| true),
        Command::Nightly(options) => nightly::run(*options),
        Command::Accept(options) => accept::run(&options).map(|()| true),
        Command::Merge(options) => merge::run(&options),
        Command::Export(options) => export::run(&options).map(|()| true),
        Command::Reproduce(options) => reproduce::run(&options),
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
