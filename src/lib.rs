//! A polyhedral loop optimizer for LLVM IR.
//!
//! ```
//! let context = inkwell::context::Context::create();
//! let module = context.create_module("empty");
//! let (optimized, report) = polyopt::optimize(&module, &polyopt::Options::default())?;
//! assert!(optimized.verify().is_ok() && report.scops.is_empty());
//! # Ok::<(), polyopt::Error>(())
//! ```

#![warn(clippy::print_stderr, clippy::print_stdout, reason = "they panic on a closed pipe")]

mod cc;
mod cli;
mod pipeline;
mod report;

#[doc(hidden)]
pub use cli::command_line;
pub use report::{Kernel, Nest, Report, Status};

use inkwell::module::Module;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Cache-tile sizes, outermost first, each at least 1; the last also serves further loops.
    /// Empty leaves the choice to polyopt.
    pub tile: Vec<u16>,
    pub threads: Threads,
    pub gpu: Option<Gpu>,
    /// What [`Gpu::Hip`] compiles for, such as `gfx1100`. Empty means `gfx90a` and `gfx942`.
    pub amd_architectures: Vec<String>,
    /// Skip the cost model and the run-time test for enough work, but no safety test.
    pub force: bool,
    /// Allow floating-point reductions to be reordered.
    pub fast_math: bool,
    /// Only these functions, unless it is empty.
    pub functions: Vec<String>,
    /// Make the program say on stderr which version of each region runs.
    pub trace: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Threads {
    /// The output needs no OpenMP runtime.
    Off,
    /// `OMP_NUM_THREADS`, or all cores, at run time.
    #[default]
    Available,
    Fixed(std::num::NonZeroU16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gpu {
    /// Any real GPU, where the work pays for the transfer.
    Automatic,
    Cuda,
    OpenCl,
    Hip,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module, its target or an option cannot be used.
    #[error("{0}")]
    Input(String),
    /// A fault in polyopt.
    #[error("internal error: {0}")]
    Bug(String),
}

/// Returns an optimised copy of a module, for the module's own target or for this machine if it names none.
pub fn optimize<'ctx>(module: &Module<'ctx>, options: &Options) -> Result<(Module<'ctx>, Report), Error> {
    module.verify().map_err(|message| Error::Input(message.to_string()))?;
    if options.tile.contains(&0) {
        return Err(Error::Input("a tile size must be at least 1".into()));
    }
    let (module, mut target) = (module.clone(), polyopt_codegen::Target::of_module(module));
    if target.triple.is_empty() {
        target = polyopt_codegen::Target::native();
        polyopt_codegen::retarget(&module, &target).map_err(pipeline::convert)?;
    }
    let mut analysis = pipeline::Analysis::of(&module, &target, options, false)?;
    let optimized =
        analysis.build(polyopt_codegen::Instruments { trace: options.trace, ..Default::default() }, true)?;
    Ok((optimized, analysis.report))
}
