//! The options that go into a results file.

use crate::problem::everyday;
use crate::problem::{Dataset, Element, Prototypes, Selection};
use clap::value_parser;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

pub const MOST_THREADS: u32 = 4096;
pub const DEFAULT_TIMEOUT_SECONDS: u32 = 900;
/// The first level with fused multiply-adds, which GPUs have too.
const PORTABLE_CPU: &str = "x86-64-v3";

/// What is measured and how. It is saved with the results.
#[derive(Clone, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The kernels to run, or the C or C++ files of your own programs [default: all kernels]
    #[arg(value_name = "KERNEL|FILE", value_delimiter = ',')]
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
    /// Run a PolyBench checkout, or another folder of programs, instead of the built-in kernels. `everyday` is the
    /// built-in suite of loops as real programs write them
    #[arg(long, value_name = "DIR")]
    pub suite: Option<PathBuf>,
    /// Take a program's seconds from the text that it prints, such as 'took (\S+) s' [default: PolyBench's timer, or
    /// else the whole run]
    #[arg(long, value_name = "REGEX", value_parser = parse_pattern)]
    pub timer: Option<String>,
    /// Do not check the lines of a program's output that match; may be repeated
    #[arg(long, value_name = "REGEX", value_parser = parse_pattern)]
    pub ignore: Vec<String>,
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
    /// Change a size in the kernels that have it, or a program's macro under #ifndef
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
    /// The programs' arguments
    #[arg(last = true)]
    pub arguments: Vec<String>,
    #[arg(skip)]
    #[serde(default = "KernelRevision::first")]
    pub kernel_revision: KernelRevision,
}

/// Times of the built-in kernels compare only within one revision of them and their driver.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct KernelRevision(u32);

impl KernelRevision {
    fn first() -> Self {
        Self(1)
    }
}

impl Default for KernelRevision {
    fn default() -> Self {
        Self(2)
    }
}

fn parse_pattern(text: &str) -> Result<String, regex::Error> {
    regex::Regex::new(text).map(|_| text.to_owned())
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

    /// The pattern of the times that programs print.
    pub fn timer(&self) -> Option<&str> {
        self.timer.as_deref().or(self.suite.as_deref().is_some_and(everyday::is_named_by).then_some(everyday::TIMER))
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
