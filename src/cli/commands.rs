//! The whole command line, with its subcommands.

use super::arguments::Arguments;
use super::{explain, installation, tune};
use crate::{plugin, stand_ins};
use anyhow::Result;
use clap::{CommandFactory, Parser};
use std::process::ExitCode;

const EXAMPLES: &str = "Examples:
  polyopt lu.ll --tile 32 --gpu      write lu.opt.ll
  polyopt lu.c --verify              run it with and without polyopt, and compare
  polyopt lu.c -o lu.o               an object file
  polyopt explain lu.c               show the model, the schedule and the reasons
  polyopt tune lu.c --budget 60      measure other schedules, and save the best
  make CC='polyopt cc'               optimise a whole build
  polyopt bench gemm lu              time PolyBench kernels against other compilers

Exit status: 0 done, 1 bad input, 2 wrong usage, 3 a fault in polyopt, 4 a mismatch.";

/// A polyhedral loop optimizer for LLVM IR, and a PolyBench harness
#[derive(Parser)]
#[command(name = "polyopt", version, after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, arg_required_else_help = true)]
pub struct CommandLine {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub optimize: Arguments,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show each nest's model, dependences, schedule and loops, and the reasons for them
    Explain(Box<explain::Arguments>),
    /// Measure other schedules by running the program, and save the best
    Tune(Box<tune::Arguments>),
    #[command(flatten)]
    Compiler(stand_ins::Command),
    #[command(flatten)]
    Plugin(plugin::Command),
    #[command(flatten)]
    Harness(polyopt_polybench::Command),
    #[command(flatten)]
    Installation(installation::Command),
}

impl Command {
    pub fn misuse(&self) -> Option<&'static str> {
        match self {
            Command::Explain(arguments) => arguments.flags.misuse(None),
            Command::Tune(arguments) => arguments.misuse(),
            _ => None,
        }
    }

    pub fn run(self) -> Result<ExitCode> {
        match self {
            Command::Explain(arguments) => explain::run(&arguments),
            Command::Tune(arguments) => tune::run(&arguments),
            Command::Compiler(command) => command.run(),
            Command::Plugin(command) => command.run(),
            Command::Harness(command) => polyopt_polybench::run(command),
            Command::Installation(command) => command.run(CommandLine::command()),
        }
    }
}
