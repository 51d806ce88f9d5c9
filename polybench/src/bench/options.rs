//! The command line of `polyopt bench`.

use crate::problem::{Dataset, Element, Prototypes, Selection};
use crate::shard::Shard;
use crate::summary::Format;
use crate::tool::Tool;
use clap::{ArgGroup, value_parser};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

pub const MOST_THREADS: u32 = 4096;
pub const DEFAULT_TIMEOUT_SECONDS: u32 = 900;
/// The first level with fused multiply-adds, which GPUs have too.
const PORTABLE_CPU: &str = "x86-64-v3";

#[derive(Default, clap::Args)]
#[command(group = ArgGroup::new("has_references_file").multiple(true))]
pub struct Options {
    #[command(flatten)]
    pub(super) settings: Settings,
    /// The results file [default: results/TIME-DATASET.json]
    #[arg(long, value_name = "FILE.json")]
    pub(super) out: Option<PathBuf>,
    /// Finish the run in --out, or else the newest unfinished one in results/
    #[arg(long)]
    pub(super) resume: bool,
    /// Measure only the I-th of N parts of the kernels, counting from 1; polyopt merge joins the parts
    #[arg(long, value_name = "I/N", conflicts_with = "export")]
    pub(super) shard: Option<Shard>,
    /// What to print at the end
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    pub(super) format: Format,
    /// The executable behind the polyopt tools [default: this one]
    #[arg(long, value_name = "FILE", env = "POLYOPT_BIN")]
    pub(super) polyopt: Option<PathBuf>,
    /// Measure nothing; fill a folder with programs that DIR/run measures on a machine without compilers
    #[arg(long, value_name = "DIR", conflicts_with_all = ["from", "resume", "out", "suite", "dumps", "references"])]
    pub(super) export: Option<PathBuf>,
    /// Measure the programs that were exported to this folder, as DIR/run does
    #[arg(long, value_name = "DIR", group = "has_references_file")]
    pub(super) from: Option<PathBuf>,
    /// Print a command line for each exported program, for a profiler or a debugger, and stop
    #[arg(long, requires = "from", conflicts_with_all = ["resume", "references_only"])]
    pub(super) list: bool,
    /// Keep the digests of the reference's outputs in this file, and compute those that it lacks on all cores
    /// [default: with --from, DIR/references.json]
    #[arg(long, value_name = "FILE.json", group = "has_references_file", conflicts_with = "suite")]
    pub(super) references: Option<PathBuf>,
    /// Stop once the file has all the digests
    #[arg(long, requires = "has_references_file", conflicts_with = "resume")]
    pub(super) references_only: bool,
    /// Tools that another command describes.
    #[arg(skip)]
    pub(super) more_tools: Vec<Tool>,
}

impl Options {
    /// A new run that measures here and goes to `out`.
    pub fn recording(settings: Settings, out: PathBuf, polyopt: Option<PathBuf>, format: Format) -> Self {
        Self { settings, out: Some(out), polyopt, format, ..Self::default() }
    }

    pub fn with_tools(self, more_tools: Vec<Tool>) -> Self {
        Self { more_tools, ..self }
    }

    pub fn resuming(self, resume: bool) -> Self {
        Self { resume, ..self }
    }
}

/// What is measured and how. It is saved with the results.
#[derive(Clone, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The kernels to run [default: all]
    #[arg(value_name = "KERNEL", value_delimiter = ',')]
    pub kernels: Vec<String>,
    /// [default: large]
    #[arg(long, value_enum, ignore_case = true, overrides_with = "dataset")]
    pub dataset: Option<Dataset>,
    /// Of clang, gcc, polly, graphite, pluto, openblas, cublas, polyopt, polyopt-fast, polyopt-cuda, polyopt-opencl,
    /// polyopt-hip and your own; TOOL@N runs one with N threads only [default: clang,gcc,polly,polyopt and your own]
    #[arg(long, value_name = "TOOL,..", value_delimiter = ',')]
    pub tools: Vec<String>,
    /// A TOML file that describes your own tools
    #[arg(long, value_name = "FILE.toml")]
    pub tools_file: Option<PathBuf>,
    /// Thread counts, for the tools that can use threads [default: 1]
    #[arg(long, value_name = "N,..", value_delimiter = ',', value_parser = value_parser!(u32).range(1..=MOST_THREADS.into()))]
    pub threads: Vec<u32>,
    /// Samples for each row [default: from 2 for long kernels to 15 for short ones]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    pub runs: Option<u32>,
    /// Run a PolyBench checkout, or kernels laid out like one, instead of the built-in kernels
    #[arg(long, value_name = "DIR")]
    pub suite: Option<PathBuf>,
    /// Keep each dump as DIR/TOOL/KERNEL.dump
    #[arg(long, value_name = "DIR")]
    pub dumps: Option<PathBuf>,
    /// Build without fused multiply-adds
    #[arg(long)]
    pub no_fma: bool,
    /// Leave the caches as the initialisation left them
    #[arg(long)]
    pub no_flush: bool,
    /// The CPU to build for, as clang's -march [default: native; with --export, x86-64-v3]
    #[arg(long, value_name = "NAME")]
    pub cpu: Option<String>,
    /// The element type [default: each kernel's own]
    #[arg(long = "type", value_name = "TYPE", value_enum, ignore_case = true)]
    #[serde(rename = "type")]
    pub element: Option<Element>,
    /// Change a size in the kernels that have it
    #[arg(long = "size", value_name = "NAME=VALUE", value_delimiter = ',', value_parser = parse_size)]
    pub sizes: Vec<(String, u32)>,
    /// Give all tools the same array types [default: fixed, and the faster of the two for polly and graphite]
    #[arg(long, value_enum, ignore_case = true)]
    pub prototypes: Option<Prototypes>,
    /// Stop a compiler or a program after this long [default: 900]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    pub timeout: Option<u32>,
    /// The commit of the compiler under test [default: polyopt's own]
    #[arg(long)]
    pub commit: Option<String>,
    /// The machine's name in the results [default: its CPU and number of cores]
    #[arg(long, value_name = "NAME")]
    pub machine: Option<String>,
}

fn parse_size(text: &str) -> Result<(String, u32), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as N=3000")?;
    // The kernels take their sizes as `int`.
    let value = value.trim().parse::<i32>().ok().filter(|value| *value > 0);
    Ok((name.to_owned(), value.ok_or(format!("a size is a whole number from 1 to {}", i32::MAX))?.unsigned_abs()))
}

impl Settings {
    pub fn selection(&self) -> Selection<'_> {
        Selection {
            suite: self.suite.as_deref(),
            kernels: &self.kernels,
            dataset: self.dataset.unwrap_or_default(),
            element: self.element,
            sizes: &self.sizes,
        }
    }

    pub fn commit(&self) -> &str {
        self.commit.as_deref().unwrap_or(env!("POLYOPT_COMMIT"))
    }

    /// Fixes what the other machine must not fill in with its own.
    pub fn for_export(self) -> Self {
        let portable = cfg!(target_arch = "x86_64").then(|| PORTABLE_CPU.to_owned());
        Self { commit: Some(self.commit().to_owned()), cpu: self.cpu.or(portable), ..self }
    }

    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(self.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into())
    }
}
