//! The groups of options that several commands share.

use super::schedule_files;
use crate::directives::Directives;
use crate::{Gpu, Options, Threads};
use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Source {
    /// LLVM IR (.ll, .bc), C, C++, Fortran, or - for IR on standard input
    #[arg(required = true)]
    pub file: Option<PathBuf>,
    /// `native` or a triple [default: the input's own; native for sources, for executables, and for IR without one]
    #[arg(long)]
    pub target: Option<String>,
    /// The CPU to generate code for, as clang's -march
    #[arg(long, value_name = "NAME")]
    pub cpu: Option<String>,
    /// Whether a source's `a * b + c` may round once, as clang's -ffp-contract
    #[arg(long, value_parser = ["on", "off"], default_value = "on")]
    pub fp_contract: String,
    /// Search this folder for headers and modules
    #[arg(short = 'I', value_name = "DIR")]
    pub include: Vec<OsString>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub define: Vec<OsString>,
}

#[derive(Args)]
pub struct OptimizerFlags {
    /// Cache-tile sizes (on a GPU: block sizes), outermost first; implies --force [default: from the CPU's caches]
    #[arg(long, value_name = "N[,N..]", value_delimiter = ',', value_parser = clap::value_parser!(u16).range(1..=4096))]
    tile: Vec<u16>,
    /// Fix the number of threads [default: the idle cores at run time, up to OMP_NUM_THREADS]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// Use no threads
    #[arg(long, conflicts_with = "threads")]
    no_parallel: bool,
    /// Offload to a GPU; alone it embeds CUDA, HIP and OpenCL and picks at run time, a name implies --force
    #[arg(long, value_name = "BACKEND", num_args = 0..=1, require_equals = true, default_missing_value = "auto", ignore_case = true)]
    gpu: Option<Backend>,
    /// With --gpu or --gpu=hip: compile for this AMD architecture; may be repeated [default: gfx90a and gfx942]
    #[arg(long, value_name = "NAME", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(polyopt_codegen::AMD_ARCHITECTURES))]
    gpu_arch: Vec<String>,
    /// Allow floating-point reductions to be reordered, which changes bits
    #[arg(long)]
    pub fast_math: bool,
    /// Skip the cost model and the run-time test for enough work, but no safety test
    #[arg(long)]
    force: bool,
    /// Optimise only this function, by its name or its symbol; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    pub functions: Vec<String>,
    /// Test a fact such as 'n >= 1024' in the guard, and rely on it; may be repeated
    #[arg(long, value_name = "FACT", allow_hyphen_values = true)]
    assume: Vec<String>,
    /// Follow an isl schedule tree, a folder of them, or a file from `polyopt tune`; may be repeated
    #[arg(long, value_name = "FILE")]
    schedule: Vec<PathBuf>,
    /// Follow the schedule in a JSCoP file, or in a folder of them; may be repeated
    #[arg(long, value_name = "FILE")]
    import: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Program {
    /// More source or object files, for linking
    #[arg(value_name = "MORE")]
    pub more: Vec<PathBuf>,
    /// Link with this library
    #[arg(short = 'l', value_name = "LIBRARY")]
    pub libraries: Vec<OsString>,
    /// Search this folder for libraries
    #[arg(short = 'L', value_name = "DIR")]
    pub library_folders: Vec<OsString>,
    /// When outputs are compared, skip the lines that match; may be repeated
    #[arg(long, value_name = "REGEX")]
    pub ignore: Vec<regex::bytes::Regex>,
    /// When outputs are compared, let printed numbers differ by this share [default: 1e-6 with --fast-math]
    #[arg(long, value_parser = tolerance)]
    pub tolerance: Option<f64>,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGUMENTS")]
    pub arguments: Vec<OsString>,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share: &f64| share.is_finite() && *share >= 0.0).ok_or("expected a number such as 1e-9")
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Backend {
    Auto,
    Cuda,
    Opencl,
    Hip,
}

impl Source {
    pub fn path(&self) -> &Path {
        self.file.as_deref().unwrap_or(Path::new("-"))
    }

    /// A name for an output, in the current folder.
    pub fn renamed(&self, ending: &str) -> PathBuf {
        let mut name =
            self.path().file_stem().filter(|_| self.path() != Path::new("-")).unwrap_or("stdin".as_ref()).to_owned();
        name.push(ending);
        name.into()
    }
}

impl OptimizerFlags {
    pub fn schedule_files(&self) -> impl Iterator<Item = &Path> {
        self.schedule.iter().chain(&self.import).map(PathBuf::as_path)
    }

    pub fn directives(&self, source: &Source) -> anyhow::Result<Directives> {
        Ok(Directives {
            facts: self.assume.clone(),
            keeps_cpu: source.cpu.is_some(),
            schedules: schedule_files::read(self.schedule_files())?,
            ..Directives::default()
        })
    }

    pub fn misuse(&self, implied: Option<Backend>) -> Option<&'static str> {
        (!self.gpu_arch.is_empty() && !matches!(self.options(implied).gpu, Some(Gpu::Hip | Gpu::Automatic))).then_some(
            "--gpu-arch names AMD's architectures, and needs --gpu or --gpu=hip; PTX and SPIR-V serve any device",
        )
    }

    /// `implied` is the back end without a --gpu.
    pub fn options(&self, implied: Option<Backend>) -> Options {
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
            ..Options::default()
        }
    }
}
