//! What became of each loop nest.

use serde::Serialize;

/// What became of a module. It prints as text, and serialises as `--report` does.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub schema: u32,
    pub scops: Vec<Nest>,
    /// Remarks on the module as a whole.
    pub notes: Vec<String>,
}

/// One loop nest, or one run of nests that were optimised together.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Nest {
    /// Its symbol.
    pub function: String,
    /// What the source calls the function.
    pub name: String,
    pub status: Status,
    /// Why it was left as it was.
    pub reason: Option<String>,
    pub hint: Option<String>,
    /// `file:line`, where there is debug information.
    pub location: Option<String>,
    /// The same for each of the function's outermost loops that this is about. Empty for a nest inside a loop.
    pub outermost_loops: Vec<Option<String>>,
    pub is_single_loop: bool,
    #[serde(skip)]
    pub(crate) is_in_library: bool,
    /// Of a nest that was modelled.
    pub statements: Option<usize>,
    pub depth: Option<usize>,
    /// What was done, in words.
    pub changes: Vec<String>,
    /// The sizes at which new code runs on the CPU, unless they are fixed or it was forced.
    pub sizes: Option<String>,
    /// What else must hold for new code to run.
    pub guard: Vec<String>,
    /// Why there is no GPU version, if one was asked for.
    pub not_offloaded: Option<String>,
    /// Of the GPU version, in the order of its code.
    pub kernels: Vec<Kernel>,
    /// What the cost model expects of the GPU version, if its sizes are constants.
    pub gpu_estimate: Option<GpuEstimate>,
    /// The reason is a fault in polyopt.
    pub internal_error: bool,
}

/// For the device that the cost model describes. No card has confirmed it.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct GpuEstimate {
    pub kernel_seconds: f64,
    pub transfer_seconds: f64,
}

/// One GPU kernel of a nest.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Kernel {
    pub name: String,
    /// In each block.
    pub threads: i64,
    /// The blocks along x, y and z, in the variables of `--emit loops`.
    pub grid: String,
    /// For each block.
    pub shared_bytes: i64,
    /// For each thread on sm_90, if `ptxas` was asked.
    pub registers: Option<u64>,
    pub spill_bytes: Option<u64>,
}

/// Whether a nest got new code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    Optimized,
    /// Modelled, with nothing to gain.
    Unchanged,
    /// It could not be modelled.
    Rejected,
}

impl Report {
    pub(crate) fn new() -> Report {
        Report { schema: 1, scops: Vec::new(), notes: Vec::new() }
    }

    /// Tells a nest from all others: its lines and its function, or else its rank in that.
    pub(crate) fn title(&self, number: usize) -> String {
        let nest = &self.scops[number];
        let is_alike = |other: &&Nest| {
            let is_told_alike = nest.location.is_none() || other.is_worth_telling() == nest.is_worth_telling();
            other.name == nest.name && other.location == nest.location && is_told_alike
        };
        let rank = (self.scops.iter().filter(is_alike).count() > 1)
            .then(|| self.scops[..=number].iter().filter(is_alike).count());
        let name =
            format!("{}{}", nest.name.escape_debug(), rank.map(|rank| format!(", nest {rank}")).unwrap_or_default());
        let Some(location) = &nest.location else { return name };
        let others = nest.outermost_loops.iter().flatten().filter(|&other| other != location);
        let mut lines =
            Vec::from_iter(others.filter_map(|place| place.rsplit(':').next()).map(|line| format!(",{line}")));
        lines.dedup();
        format!("{}{}  {name}", location.escape_debug(), lines.concat())
    }
}

impl Nest {
    /// What was done and where that runs, or why nothing was.
    pub(crate) fn outcome(&self) -> String {
        if let Some(reason) = &self.reason {
            return format!("left alone: {reason}");
        }
        let changes = if self.changes.is_empty() { String::new() } else { format!(": {}", self.changes.join(", ")) };
        let needs_room = self.guard.iter().any(|test| test.contains("are apart")).then_some("if its arrays are apart");
        let limits = Vec::from_iter(self.sizes.as_deref().into_iter().chain(needs_room)).join(", ");
        format!("optimised{changes}{}{limits}", if limits.is_empty() { "" } else { "; runs " })
    }

    /// LLVM does as well with a single loop, and users cannot change the standard library's.
    pub(crate) fn is_worth_telling(&self) -> bool {
        !(self.is_single_loop || self.is_in_library) || self.reason.is_none() || self.internal_error
    }

    pub(crate) fn new(function: &str, name: String, location: Option<String>) -> Nest {
        let (reason, hint, outermost_loops, is_single_loop, is_in_library, statements, depth) = Default::default();
        let (changes, sizes, guard, not_offloaded, kernels, gpu_estimate, internal_error) = Default::default();
        Nest {
            function: function.into(),
            name,
            status: Status::Optimized,
            reason,
            hint,
            location,
            outermost_loops,
            is_single_loop,
            is_in_library,
            statements,
            depth,
            changes,
            sizes,
            guard,
            not_offloaded,
            kernels,
            gpu_estimate,
            internal_error,
        }
    }
}

impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        const WIDEST_ALIGNED_TITLE: usize = 44;
        let told = self.scops.iter().enumerate().filter(|(_, nest)| nest.is_worth_telling());
        let told = Vec::from_iter(told.map(|(number, nest)| (self.title(number), nest)));
        let widths = told.iter().map(|own| own.0.chars().count());
        let width = widths.filter(|&width| width <= WIDEST_ALIGNED_TITLE).max().unwrap_or(0);
        for (title, nest) in &told {
            writeln!(f, "{title:width$}  {}", nest.outcome())?;
            nest.not_offloaded.iter().try_for_each(|reason| writeln!(f, "  no GPU version: {reason}"))?;
            nest.hint.iter().try_for_each(|hint| writeln!(f, "  hint: {hint}"))?;
        }
        if told.is_empty() && !self.scops.is_empty() {
            writeln!(
                f,
                "note: there are only single loops or the library's, which are left to LLVM; `polyopt explain` lists them"
            )?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))
    }
}
