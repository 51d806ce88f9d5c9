//! Schedules a [`Scop`] for a CPU and a GPU, proves the schedules legal, and lowers them to a [`Plan`].

mod analysis;
mod budget;
mod cost;
mod declined;
mod explain;
mod guard;
mod imported;
mod knobs;
mod lower;
mod options;
mod planner;
mod recipes;
mod transform;
mod tree;
mod verify;

pub use analysis::skipping::skips_loops;
pub use declined::Declined;
pub use explain::{Explanation, Picture, Point, explain};
pub use imported::{Imported, Jscop, fact, source_tree};
pub use knobs::{Choices, Knob, Settings};
pub use options::{Options, Order, Threads};

use lower::changes::store_only_changes;
use lower::transfer;
use planner::Planner;
use polyopt_model::{Buffer, Cond, Machine, Plan, Scop, Storage};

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
    let mut inspector = guard::Inspector { machine, names: &planner.names, buffers: &mut buffers };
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
        store_only_changes(on_host, &planner.spared);
    }
    plan.worthwhile = plan.versions.last().ok_or(Declined::NothingToGain)?.condition.clone();
    if plan.worthwhile.is_false() {
        // Constant sizes can show that the work never suffices.
        return Err(Declined::NothingToGain);
    }
    Ok(Planned { plan, changes, not_offloaded, settings: options.choices.used() })
}

/// Temporaries get their real buffers from each version, unless they hold results.
fn own_buffer(array: &polyopt_model::Array) -> Buffer {
    match array.storage {
        Storage::Memory { base, .. } => Buffer::Memory { name: array.name.clone(), base },
        Storage::Temporary => Buffer::Result { name: array.name.clone() },
    }
}
