//! What the caller asks of the optimizer.

/// The default gives the same bits, on idle cores, where it is faster.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Cache-tile sizes, outermost first, each at least 1; the last also serves further loops.
    /// Empty leaves the choice to polyopt.
    pub tile: Vec<u16>,
    pub threads: Threads,
    pub gpu: Option<Gpu>,
    /// What HIP's code is compiled for, such as `gfx1100`. Empty means `gfx90a` and `gfx942`.
    pub amd_architectures: Vec<String>,
    /// Skip the cost model and the run-time test for enough work, but no safety test.
    pub force: bool,
    /// Allow floating-point reductions to be reordered.
    pub fast_math: bool,
    /// Only these functions, by their symbols or their names in the source, unless it is empty.
    pub functions: Vec<String>,
    /// Make the program say on stderr which version of each region runs.
    pub trace: bool,
    /// Make the program end with a table of its nests by time, on stderr.
    pub profile: bool,
}

impl Options {
    pub(crate) fn instruments(&self) -> polyopt_codegen::Instruments {
        polyopt_codegen::Instruments { trace: self.trace, profile: self.profile, ..Default::default() }
    }
}

/// How many threads new code may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Threads {
    Off,
    /// The cores that are idle at run time, up to `OMP_NUM_THREADS`.
    #[default]
    Available,
    Fixed(std::num::NonZeroU16),
}

/// The back end to offload to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gpu {
    /// Any real GPU, where the work pays for the transfer.
    Automatic,
    Cuda,
    OpenCl,
    Hip,
}
