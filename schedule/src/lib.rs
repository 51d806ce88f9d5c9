//! Schedules a [`Scop`] for a CPU and a GPU, proves the schedules legal, and lowers them to a [`Plan`].

mod analysis;
mod budget;
mod cost;
mod declined;
mod explain;
#[cfg(test)]
mod file_tests;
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

pub use cost::device::DeviceEstimate;
pub use declined::Declined;
pub use explain::{Explanation, Picture, Point, explain, tree_text};
pub use imported::{Imported, Jscop, fact, source_tree};
pub use knobs::{Choices, Knob, Settings};
pub use options::{Options, Order, Threads};

use planner::{Offloaded, Planner, cases};
use polyopt_model::{Cond, Machine, Plan, Scop, Version};

/// A plan, and what the report says of it.
pub struct Planned {
    pub plan: Plan,
    /// What was done, in words.
    pub changes: Vec<String>,
    /// Why there is no GPU version, if one was asked for.
    pub not_offloaded: Option<String>,
    /// Of the GPU version, if its sizes are constants.
    pub device_estimate: Option<DeviceEstimate>,
    /// The knobs that mattered, with their values.
    pub settings: Settings,
}

/// Plans new code for a region, or says why it gets none.
pub fn plan(scop: &Scop, machine: &Machine, options: &Options) -> Result<Planned, Declined> {
    if options.choices.choose(Knob::NewLoops, 1) == 0 {
        return Err(Declined::KeptOriginal);
    }
    if scop.depth() < 2 && !options.force && !options.fast_math && options.backends.is_empty() {
        return Err(Declined::NothingToGain);
    }
    let cases = cases(scop, options);
    let planner = Planner::new(&cases[0].1, machine, options)?;
    // A device would work in vain where the exit is the usual end. Only a factorisation's is expected not to be taken.
    let hands_over = !scop.resumed.is_empty() && !options.backends.is_empty();
    if hands_over && !planner.cpu_tree()?.any(&|shape| matches!(shape, tree::Shape::Contraction(_))) {
        return Err(Declined::NothingToGain);
    }
    let (guard, buffers) = planner.guard(&Scop { may_overreach: planner.scop.may_overreach, ..scop.clone() })?;
    if let Some(check) = guard.iter().find(|check| check.cond.is_false()) {
        return Err(Declined::GuardFails(check.meaning.clone()));
    }
    let mut plan = Plan {
        parameters: scop.parameters.clone(),
        buffers,
        guard,
        worthwhile: Cond::TRUE,
        sizes: None,
        warm_up: None,
        versions: Vec::new(),
        results: scop.results.clone(),
        resumed: scop.resumed.iter().map(|own| own.0).collect(),
        digests: if options.digests { lower::digests::digests(scop)? } else { Vec::new() },
    };
    let (mut changes, mut not_offloaded, mut device_estimate) = (Vec::new(), None, None);
    let mut on_cpu = match scop.ends_outermost_on_data() {
        true => Err(Declined::NothingToGain),
        false => planner.cpu_versions(&mut plan.guard, &mut plan.buffers, &mut changes),
    };
    if let Err(fault) = &on_cpu
        && !matches!(fault, Declined::NothingToGain | Declined::SkipsWork)
    {
        return Err(fault.clone());
    }
    if !options.backends.is_empty() {
        let rival = on_cpu.iter().flatten().next().map(|version| &version.body);
        match planner.gpu_version(rival, &mut plan.buffers) {
            Ok(Ok(Offloaded { version, changes: own, estimate })) => {
                plan.versions.push(version);
                changes.extend(own);
                device_estimate = estimate;
            }
            Ok(Err(reason)) => not_offloaded = Some(reason),
            Err(Declined::Budget) => not_offloaded = Some(Declined::Budget.to_string()),
            Err(fault) => return Err(fault),
        }
    }
    plan.versions.retain(|version| !version.condition.is_false());
    let restrict = |versions: &mut Vec<Version>, case: &Cond| {
        versions.iter_mut().for_each(|own| own.condition = own.condition.clone() & case.clone())
    };
    on_cpu.iter_mut().chain([&mut plan.versions]).for_each(|versions| restrict(versions, &cases[0].0));
    for (case, scop) in cases.iter().skip(1).filter(|_| on_cpu.is_ok()).collect::<Vec<_>>() {
        let planner = Planner::new(scop, machine, options);
        match planner.and_then(|planner| planner.cpu_versions(&mut plan.guard, &mut plan.buffers, &mut Vec::new())) {
            Ok(mut versions) => {
                restrict(&mut versions, case);
                on_cpu.iter_mut().for_each(|all| all.append(&mut versions));
            }
            Err(fault @ Declined::Bug(_)) => return Err(fault),
            Err(_) => {}
        }
    }
    plan.versions.extend(if plan.versions.is_empty() { on_cpu? } else { on_cpu.unwrap_or_default() });
    // Each condition begins with a least amount of the same work.
    let amounts =
        plan.versions.iter().map(|version| version.condition.conjuncts().first().cloned().unwrap_or(Cond::TRUE));
    plan.worthwhile = amounts.reduce(weaker).unwrap_or(Cond::FALSE);
    plan.warm_up = planner.warm_up();
    plan.sizes = planner.sizes.get().cloned().filter(|_| plan.versions.iter().any(|version| version.offload.is_none()));
    Ok(Planned { plan, changes, not_offloaded, device_estimate, settings: options.choices.used() })
}

/// One comparison that holds where either does, if they differ only in their constants.
fn weaker(a: Cond, b: Cond) -> Cond {
    match (&a, &b) {
        (Cond::NonNegative(x), Cond::NonNegative(y)) if let Some(lead) = (x - y).as_constant() => {
            if lead >= 0 {
                a
            } else {
                b
            }
        }
        _ => a | b,
    }
}
