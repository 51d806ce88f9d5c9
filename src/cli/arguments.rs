//! The command line.

use crate::{Gpu, Options, Threads};
use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, ValueEnum};
use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "Examples:
  polyopt lu.ll --tile 32 --gpu      write lu.opt.ll
  polyopt lu.c --verify              run it with and without polyopt, and compare
  polyopt lu.c -o lu.o               an object file; link it with an OpenMP runtime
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
pub struct Arguments {
    /// LLVM IR (.ll, .bc), C (.c), or - for IR on standard input
    #[arg(required = true)]
    pub file: Option<PathBuf>,
    /// More source or object files, for linking
    #[arg(value_name = "MORE")]
    pub more: Vec<PathBuf>,
    /// The output, or - for standard output [default: FILE's name with .opt.ll or the like, in this folder]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Cache-tile sizes (on a GPU: block sizes), outermost first; implies --force [default: from the CPU's caches]
    #[arg(long, value_name = "N[,N..]", value_delimiter = ',', value_parser = clap::value_parser!(u16).range(1..=4096))]
    tile: Vec<u16>,
    /// Fix the number of threads [default: OMP_NUM_THREADS or all cores, at run time]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// Use no threads, and need no OpenMP runtime
    #[arg(long, conflicts_with = "threads")]
    no_parallel: bool,
    /// Offload to a GPU; alone it embeds CUDA and OpenCL and picks at run time, a name implies --force
    #[arg(long, value_name = "BACKEND", num_args = 0..=1, require_equals = true, default_missing_value = "auto", ignore_case = true)]
    gpu: Option<Backend>,
    /// With --gpu=hip: compile for this AMD architecture; may be repeated [default: gfx90a and gfx942]
    #[arg(long, value_name = "NAME", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(polyopt_codegen::AMD_ARCHITECTURES))]
    gpu_arch: Vec<String>,
    /// `native` or a triple [default: the input's own; native for C, for executables, and for IR without one]
    #[arg(long)]
    pub target: Option<String>,
    /// The CPU to generate code for, as clang's -march
    #[arg(long, value_name = "NAME")]
    pub cpu: Option<String>,
    /// Allow floating-point reductions to be reordered, which changes bits
    #[arg(long)]
    pub fast_math: bool,
    /// Whether C's `a * b + c` may round once, as clang's -ffp-contract
    #[arg(long, value_parser = ["on", "off"], default_value = "on")]
    pub fp_contract: String,
    /// Skip the cost model and the run-time test for enough work, but no safety test
    #[arg(long)]
    force: bool,
    /// Optimise only this function; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    pub functions: Vec<String>,
    /// What to write [default: by OUT's extension, else ir]
    #[arg(long, ignore_case = true)]
    emit: Option<Emit>,
    /// Build for this machine and run, passing on the program's exit status
    #[arg(long, conflicts_with = "verify")]
    pub run: bool,
    /// Build and run the original and the optimised program, compare them, and print each region's times
    #[arg(long)]
    pub verify: bool,
    /// With --verify: skip output lines that match; may be repeated
    #[arg(long, value_name = "REGEX", requires = "verify")]
    pub ignore: Vec<regex::bytes::Regex>,
    /// With --verify: let printed numbers differ by this share [default: 1e-6 with --fast-math]
    #[arg(long, requires = "verify", value_parser = tolerance)]
    pub tolerance: Option<f64>,
    /// Make the program say on standard error which version of each region runs
    #[arg(long)]
    trace: bool,
    /// Write what became of each nest as JSON
    #[arg(long, value_name = "FILE.json")]
    pub report: Option<PathBuf>,
    /// Search this folder for C headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include: Vec<OsString>,
    /// Define a C macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub define: Vec<OsString>,
    /// Link with this library
    #[arg(short = 'l', value_name = "LIBRARY")]
    pub libraries: Vec<OsString>,
    /// Search this folder for libraries
    #[arg(short = 'L', value_name = "DIR")]
    pub library_folders: Vec<OsString>,
    /// The program's arguments, for --run and --verify
    #[arg(last = true, value_name = "ARGUMENTS")]
    pub program: Vec<OsString>,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share: &f64| share.is_finite() && *share >= 0.0).ok_or("expected a number such as 1e-9")
}

#[derive(Clone, Copy, ValueEnum)]
enum Backend {
    Auto,
    Cuda,
    Opencl,
    Hip,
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
}

const EXTENSIONS: [(Emit, &str); 8] = [
    (Emit::Ir, "ll"),
    (Emit::Bc, "bc"),
    (Emit::Obj, "o"),
    (Emit::Exe, "exe"),
    (Emit::Exe, "out"),
    (Emit::Ptx, "ptx"),
    (Emit::Spirv, "spv"),
    (Emit::Hsaco, "hsaco"),
];

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

impl Arguments {
    pub fn input(&self) -> &Path {
        self.file.as_deref().unwrap_or(Path::new("-"))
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
        let default = || {
            let mut name = self.input().file_stem().unwrap_or_default().to_owned();
            match EXTENSIONS.iter().find(|known| known.0 == emit) {
                _ if self.input() == Path::new("-") && emit == Emit::Exe => return "a.out".into(),
                _ if self.input() == Path::new("-") || matches!(emit, Emit::Kernels | Emit::Loops) => {
                    return "-".into();
                }
                Some((_, extension)) if emit != Emit::Exe => name.push(format!(".opt.{extension}")),
                _ => name.push(".opt"),
            }
            name.into()
        };
        (!self.executes() || self.emit.is_some() || self.output.is_some())
            .then(|| (emit, self.output.clone().unwrap_or_else(default)))
    }

    pub fn links(&self) -> bool {
        self.executes() || matches!(self.product(), Some((Emit::Exe, _)))
    }

    /// A combination that clap cannot rule out by itself.
    pub fn misuse(&self) -> Option<&'static str> {
        if !self.more.is_empty() && !self.links() {
            Some("only one file is optimised; further files are for linking, with --emit exe, --run or --verify")
        } else if !self.program.is_empty() && !self.executes() {
            Some("arguments after -- are the program's, and need --run or --verify")
        } else if !self.gpu_arch.is_empty() && self.options().gpu != Some(Gpu::Hip) {
            Some("--gpu-arch names AMD's architectures, and needs --gpu=hip; PTX and SPIR-V serve any device")
        } else {
            None
        }
    }

    pub fn options(&self) -> Options {
        let implied = match self.product() {
            Some((Emit::Ptx | Emit::Kernels, _)) => Some(Backend::Cuda),
            Some((Emit::Spirv, _)) => Some(Backend::Opencl),
            Some((Emit::Hsaco, _)) => Some(Backend::Hip),
            _ => None,
        };
        Options {
            tile: self.tile.clone(),
            threads: if self.no_parallel {
                Threads::Off
            } else {
                self.threads.and_then(NonZeroU16::new).map_or(Threads::Available, Threads::Fixed)
            },
            gpu: self.gpu.or(implied).map(|backend| match backend {
                Backend::Auto => Gpu::Automatic,
                Backend::Cuda => Gpu::Cuda,
                Backend::Opencl => Gpu::OpenCl,
                Backend::Hip => Gpu::Hip,
            }),
            amd_architectures: self.gpu_arch.clone(),
            force: self.force,
            fast_math: self.fast_math,
            functions: self.functions.clone(),
            trace: self.trace,
        }
    }
}
