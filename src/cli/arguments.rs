//! The command line.

use super::flags::{Backend, Program, Source, Wishes};
use crate::Options;
use clap::{Args, Parser, ValueEnum};
use std::path::{Path, PathBuf};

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
    pub command: Option<super::commands::Command>,
    #[command(flatten)]
    pub optimize: Arguments,
}

#[derive(Args)]
#[command(mut_arg("ignore", |ignore| ignore.requires("verify")), mut_arg("tolerance", |share| share.requires("verify")))]
pub struct Arguments {
    #[command(flatten)]
    pub source: Source,
    /// The output, or - for standard output [default: FILE's name with .opt.ll or the like, in this folder]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// What to write [default: by OUT's extension, else ir]
    #[arg(long, ignore_case = true)]
    emit: Option<Emit>,
    #[command(flatten)]
    pub wishes: Wishes,
    /// Build for this machine and run, passing on the program's exit status
    #[arg(long, conflicts_with = "verify")]
    pub run: bool,
    /// Build and run the original and the optimised program, compare them, and print each region's times
    #[arg(long)]
    pub verify: bool,
    /// Make the program say on standard error which version of each region runs
    #[arg(long)]
    trace: bool,
    /// Write what became of each nest as JSON
    #[arg(long, value_name = "FILE.json")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub program: Program,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    Ir,
    Bc,
    Obj,
    Exe,
    Ptx,
    Spirv,
    Hsaco,
    Kernels,
    Loops,
    C,
    Jscop,
    Schedule,
}

const EXTENSIONS: [(Emit, &str); 11] = [
    (Emit::Ir, "ll"),
    (Emit::Bc, "bc"),
    (Emit::Obj, "o"),
    (Emit::Exe, "exe"),
    (Emit::Exe, "out"),
    (Emit::Ptx, "ptx"),
    (Emit::Spirv, "spv"),
    (Emit::Hsaco, "hsaco"),
    (Emit::C, "c"),
    (Emit::Jscop, "jscop"),
    (Emit::Schedule, "schedule"),
];

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

impl Arguments {
    pub fn input(&self) -> &Path {
        self.source.path()
    }

    pub fn executes(&self) -> bool {
        self.run || self.verify
    }

    /// What is to be written, and where. Running alone writes nothing.
    pub fn product(&self) -> Option<(Emit, PathBuf)> {
        let by_extension = |path: &PathBuf| {
            EXTENSIONS.iter().find(|(_, extension)| has_extension(path, extension)).map(|known| known.0)
        };
        let emit = self.emit.or(self.output.as_ref().and_then(by_extension)).unwrap_or(Emit::Ir);
        let default = || match EXTENSIONS.iter().find(|known| known.0 == emit) {
            _ if self.input() == Path::new("-") && emit == Emit::Exe => "a.out".into(),
            _ if self.input() == Path::new("-") || matches!(emit, Emit::Kernels | Emit::Loops) => "-".into(),
            Some((Emit::Jscop | Emit::Schedule, extension)) => self.source.renamed(&format!(".{extension}")),
            Some((_, extension)) if emit != Emit::Exe => self.source.renamed(&format!(".opt.{extension}")),
            _ => self.source.renamed(".opt"),
        };
        (!self.executes() || self.emit.is_some() || self.output.is_some())
            .then(|| (emit, self.output.clone().unwrap_or_else(default)))
    }

    pub fn links(&self) -> bool {
        self.executes() || matches!(self.product(), Some((Emit::Exe, _)))
    }

    /// A combination that clap cannot rule out by itself.
    pub fn misuse(&self) -> Option<&'static str> {
        if !self.program.more.is_empty() && !self.links() {
            Some("only one file is optimised; further files are for linking, with --emit exe, --run or --verify")
        } else if !self.program.arguments.is_empty() && !self.executes() {
            Some("arguments after -- are the program's, and need --run or --verify")
        } else {
            self.wishes.misuse(self.implied_backend())
        }
    }

    fn implied_backend(&self) -> Option<Backend> {
        match self.product()?.0 {
            Emit::Ptx | Emit::Kernels => Some(Backend::Cuda),
            Emit::Spirv => Some(Backend::Opencl),
            Emit::Hsaco => Some(Backend::Hip),
            _ => None,
        }
    }

    pub fn options(&self) -> Options {
        Options { trace: self.trace, ..self.wishes.options(self.implied_backend()) }
    }
}
