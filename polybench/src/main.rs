//! The harness alone, which builds without LLVM.

use clap::Parser;
use polyopt_polybench::say;
use std::process::ExitCode;

#[derive(Parser)]
#[command(version, about)]
struct Arguments {
    #[command(subcommand)]
    command: polyopt_polybench::Command,
}

fn main() -> ExitCode {
    polyopt_polybench::run(Arguments::parse().command).unwrap_or_else(|error| {
        say!("error: {error:#}");
        ExitCode::FAILURE
    })
}
