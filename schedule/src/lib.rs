//! Schedules a [`Scop`] for a CPU and a GPU, proves the schedules legal, and lowers them to a [`Plan`].

mod axes;
mod band;
mod check;
mod choices;
mod contraction;
mod cpu;
mod dependences;
mod explain;
mod footprint;
mod given;
mod gpu;
mod group;
mod guard;
mod inspect;
mod lower;
mod options;
mod piece;
mod planner;
mod prepare;
mod room;
mod skipping;
mod transfer;
mod tree;

pub use choices::{Choices, Knob, Settings};
pub use explain::{Explanation, Picture, Point, explain};
pub use given::{Given, Jscop, Order, fact, source_tree};
pub use options::{Options, Threads};
pub use skipping::skips_loops;

use planner::Planner;
use polyopt_model::{Buffer, Cond, Index, Machine, Plan, Scop, Storage};

/// Analysis and the CPU version each get this many isl operations.
const ISL_OPERATIONS: u64 = 1_200_000;
/// Each operation takes time in about the cube of the variables, so regions with more than this get fewer.
const USUAL_VARIABLES: u64 = 12;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Declined {
    #[error("no schedule is expected to beat the original loops")]
    NothingToGain,
    #[error("it is over the budget of isl operations")]
    Budget,
    #[error("its temporaries would take more memory than its arrays")]
    TooMuchRoom,
    #[error("its saved schedule keeps the original loops")]
    KeptOriginal,
    /// No code can be written for the target, for this reason.
    #[error("{0}")]
    Unsupported(String),
    /// A user's schedule describes other loops.
    #[error("{0}")]
    Stale(String),
    /// A user's schedule or fact is malformed or illegal.
    #[error("{0}")]
    Refused(String),
    #[error("internal error: {0}")]
    Bug(String),
}

impl From<polyopt_isl::Error> for Declined {
    fn from(error: polyopt_isl::Error) -> Declined {
        match error {
            polyopt_isl::Error::Failed(message) => Declined::Bug(message),
            polyopt_isl::Error::Budget | polyopt_isl::Error::Overflow => Declined::Budget,
        }
    }
}

pub struct Planned {
    pub plan: Plan,
    /// What was done, in words.
    pub changes: Vec<String>,
    /// Why there is no GPU version, if one was asked for.
    pub not_offloaded: Option<String>,
    /// The knobs that mattered, with their values.
    pub settings: Settings,
}

pub fn plan(scop: &Scop, machine: &Machine, options: &Options) -> Result<Planned, Declined> {
    if options.choices.choose(Knob::NewLoops, 1) == 0 {
        return Err(Declined::KeptOriginal);
    }
    let planner = Planner::new(scop, machine, options)?;
    let mut buffers = planner.scop.arrays.iter().map(own_buffer).collect();
    let mut inspector = inspect::Inspector { machine, names: &planner.names, buffers: &mut buffers };
    let guard = guard::guard(scop, &options.facts, &mut inspector)?;
    // A walk through index arrays that has as many loops as the region costs more than new loops gain.
    let mut inspections = guard.iter().flat_map(|check| &check.inspections);
    if !options.force && inspections.any(|inspection| inspection.walk.loop_depth() >= scop.depth()) {
        return Err(Declined::NothingToGain);
    }
    let mut plan = Plan {
        parameters: scop.parameters.clone(),
        buffers,
        guard,
        worthwhile: Cond::TRUE,
        versions: Vec::new(),
        results: scop.results.clone(),
        digests: if options.digests { transfer::digests(scop)? } else { Vec::new() },
    };
    let (mut changes, mut not_offloaded) = (Vec::new(), None);
    let on_cpu = planner.cpu_version(&mut plan.buffers, &mut changes)?;
    if !options.backends.is_empty() {
        match planner.gpu_version(&mut plan.buffers, &mut changes) {
            Ok(Ok(version)) => plan.versions.push(version),
            Ok(Err(reason)) => not_offloaded = Some(reason),
            Err(Declined::Budget) => not_offloaded = Some(Declined::Budget.to_string()),
            Err(fault) => return Err(fault),
        }
    }
    plan.versions.extend(on_cpu);
    for version in &mut plan.versions {
        let on_host = version.offload.as_mut().map_or(&mut version.body, |offload| &mut offload.write_back);
        prepare::store_only_changes(on_host, &planner.spared);
    }
    plan.worthwhile = plan.versions.last().ok_or(Declined::NothingToGain)?.condition.clone();
    if plan.worthwhile.is_false() {
        // Constant sizes can show that the work never suffices.
        return Err(Declined::NothingToGain);
    }
    Ok(Planned { plan, changes, not_offloaded, settings: options.choices.used() })
}

fn budget(scop: &Scop) -> u64 {
    let variables = scop.statements.iter().map(|statement| {
        let divisions: usize =
            statement.body.accesses().flat_map(|(_, access)| &access.subscripts).map(Index::divisions).sum();
        (statement.domain.vars().len() + statement.depth + 2 * (divisions + statement.domain.divisions()).min(6)) as u64
    });
    let variables = variables.max();
    ISL_OPERATIONS * USUAL_VARIABLES.pow(3) / variables.unwrap_or(0).max(USUAL_VARIABLES).pow(3)
}

/// Temporaries get their real buffers from each version, unless they hold results.
fn own_buffer(array: &polyopt_model::Array) -> Buffer {
    match array.storage {
        Storage::Memory { base, .. } => Buffer::Memory { name: array.name.clone(), base },
        Storage::Temporary => Buffer::Result { name: array.name.clone() },
    }
}
