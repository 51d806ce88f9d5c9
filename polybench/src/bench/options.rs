//! The command line of `polyopt bench`.

use super::settings::Settings;
use crate::shard::Shard;
use crate::summary::Format;
use crate::tool::Tool;
use clap::ArgGroup;
use std::path::PathBuf;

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
    /// Also measure one core's peak arithmetic and its bandwidth, and print each time's share of that limit
    #[arg(long, conflicts_with_all = ["export", "from", "suite"])]
    pub(super) limits: bool,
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
