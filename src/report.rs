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
    pub function: String,
    pub status: Status,
    /// Why it was left as it was.
    pub reason: Option<String>,
    pub hint: Option<String>,
    /// `file:line`, where there is debug information.
    pub location: Option<String>,
    /// The same for each of the function's outermost loops that this is about. Empty for a nest inside a loop.
    pub outermost_loops: Vec<Option<String>>,
    /// Of a nest that was modelled.
    pub statements: Option<usize>,
    pub depth: Option<usize>,
    /// What was done, in words.
    pub changes: Vec<String>,
    /// Why there is no GPU version, if one was asked for.
    pub not_offloaded: Option<String>,
    /// Of the GPU version, in the order of its code.
    pub kernels: Vec<Kernel>,
    /// The reason is a fault in polyopt.
    pub internal_error: bool,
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
}

impl Nest {
    /// What was done, or why nothing was.
    pub(crate) fn outcome(&self) -> String {
        match &self.reason {
            Some(reason) => format!("left alone: {reason}"),
            None if self.changes.is_empty() => "written out in the same order".into(),
            None => self.changes.join(", "),
        }
    }

    pub(crate) fn new(function: &str, location: Option<String>, status: Status) -> Nest {
        let (reason, hint, statements, depth, changes, not_offloaded, kernels, internal_error) = Default::default();
        Nest {
            function: function.into(),
            status,
            reason,
            hint,
            location,
            outermost_loops: Vec::new(),
            statements,
            depth,
            changes,
            not_offloaded,
            kernels,
            internal_error,
        }
    }
}

impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        const WIDEST_ALIGNED_NAME: usize = 32;
        let name = |nest: &Nest| {
            let function = nest.function.escape_debug();
            nest.location
                .as_ref()
                .map_or(function.to_string(), |location| format!("{function} ({})", location.escape_debug()))
        };
        let width = self
            .scops
            .iter()
            .map(|nest| name(nest).len())
            .filter(|&width| width <= WIDEST_ALIGNED_NAME)
            .max()
            .unwrap_or(0);
        for nest in &self.scops {
            write!(f, "{:width$} ", name(nest))?;
            if nest.outermost_loops.len() > 1 {
                let lines = nest.outermost_loops[1..].iter().flatten().filter_map(|place| place.rsplit(':').next());
                let lines: String = lines.map(|line| format!(", {line}")).collect();
                let lines = lines.strip_prefix(", ").map(|lines| format!(" (also at line {lines})"));
                write!(f, "{} nests{}, ", nest.outermost_loops.len(), lines.unwrap_or_default())?;
            }
            if let Some((statements, depth)) = nest.statements.zip(nest.depth) {
                write!(f, "{statements} statement{} in {depth}-deep loops", if statements == 1 { "" } else { "s" })?;
                write!(f, "{}", if nest.reason.is_some() { " " } else { ": " })?;
            }
            writeln!(f, "{}", nest.outcome())?;
            nest.not_offloaded.iter().try_for_each(|reason| writeln!(f, "  no GPU version: {reason}"))?;
            nest.hint.iter().try_for_each(|hint| writeln!(f, "  hint: {hint}"))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))
    }
}
