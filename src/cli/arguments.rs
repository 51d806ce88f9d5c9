//! The arguments of `polyopt FILE`.

use super::flags::{Backend, OptimizerFlags, Program, Source};
use super::formats::{EXTENSIONS, Emit, has_extension};
use crate::Options;
use clap::Args;
use std::path::{Path, PathBuf};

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
    pub flags: OptimizerFlags,
    /// Build for this machine and run, passing on the program's exit status
    #[arg(long, conflicts_with = "verify")]
    pub run: bool,
    /// Build and run the original and the optimised program, compare them, and print each region's times
    #[arg(long)]
    pub verify: bool,
    /// Make the program say on standard error which version of each region runs
    #[arg(long)]
    trace: bool,
    /// Make the program end with a table of its nests by time, with what ran and why
    #[arg(long, conflicts_with = "verify")]
    profile: bool,
    /// Say on standard error how long each pass took
    #[arg(long)]
    pub time_passes: bool,
    /// Write what became of each nest as JSON
    #[arg(long, value_name = "FILE.json")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub program: Program,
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
            _ if self.input() == Path::new("-")
                || matches!(emit, Emit::Kernels | Emit::Scop | Emit::Tree | Emit::Loops) =>
            {
                "-".into()
            }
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
            self.flags.misuse(self.implied_backend())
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
        Options { trace: self.trace, profile: self.profile, ..self.flags.options(self.implied_backend()) }
    }
}
