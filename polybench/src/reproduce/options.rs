//! The command line of `polyopt reproduce`.

use crate::bench::MOST_THREADS;
use crate::problem::Dataset;
use clap::value_parser;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// A built-in paper, or a TOML file that describes one [default: list the built-in papers]
    pub(super) paper: Option<String>,
    /// Scale the run down, or up [default: the paper's]
    #[arg(long, value_enum, ignore_case = true, requires = "paper")]
    pub(super) dataset: Option<Dataset>,
    /// Only these kernels [default: the paper's]
    #[arg(long, value_name = "KERNEL,..", value_delimiter = ',')]
    pub(super) kernels: Vec<String>,
    /// Measure this PolyBench checkout, as the paper did, instead of the built-in kernels
    #[arg(long, value_name = "DIR", requires = "paper")]
    pub(super) suite: Option<PathBuf>,
    /// Samples for each row [default: the paper's]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    pub(super) runs: Option<u32>,
    /// The most threads for any tool [default: this machine's cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_THREADS.into()))]
    pub(super) threads: Option<u32>,
    /// Also measure these tools of `polyopt bench`, such as polyopt,polyopt@2
    #[arg(long, value_name = "TOOL,..", value_delimiter = ',')]
    pub(super) also: Vec<String>,
    /// The folder for the measurements and the report [default: results/reproductions/TIME-PAPER-DATASET]
    #[arg(short, long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
    /// Go on with the run in --out, or else the newest of this paper and data set; give its options again
    #[arg(long, requires = "paper")]
    pub(super) resume: bool,
    /// Say how long it would take, and stop
    #[arg(long, requires = "paper")]
    pub(super) estimate: bool,
    /// Print the paper's file, to begin your own from, and stop
    #[arg(long, requires = "paper", conflicts_with_all = ["estimate", "resume"])]
    pub(super) print: bool,
    /// Stop a compiler or a program after this long [default: 900, or five times the longest published time]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    pub(super) timeout: Option<u32>,
    /// The commit of the compiler under test [default: polyopt's own]
    #[arg(long)]
    pub(super) commit: Option<String>,
    /// The machine's name in the results [default: its CPU and number of cores]
    #[arg(long, value_name = "NAME")]
    pub(super) machine: Option<String>,
    /// The executable behind the polyopt tools [default: this one]
    #[arg(long, value_name = "FILE", env = "POLYOPT_BIN")]
    pub(super) polyopt: Option<PathBuf>,
}
