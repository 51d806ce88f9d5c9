//! The iterations in which each block of a region runs.

use super::affine::Evaluator;
use super::assumptions::Assumptions;
use crate::llvm::cfg::LoopId;
use crate::llvm::ir::{BlockId, End};
use crate::normalize::Forms;
use crate::reason::{Reason, Result};
use polyopt_isl::Set;
use polyopt_model::{Cond, Index, NOWHERE, PARAMETER_LIMIT, Source, Var};
use std::collections::HashMap;

const MAX_PIECES: usize = 24;
const MAX_FACTS: usize = 8;

/// Where a branch depends on data, both sides get all of its iterations.
pub type Domains = HashMap<BlockId, Set>;

pub fn domains(values: &mut Evaluator, assumptions: &mut Assumptions) -> Result<Domains> {
    let region = values.region;
    let facts = facts_on_entry(values);
    let mut domains = Domains::from([(region.entry, Set::all()), (region.exit, Set::all())]);
    assume_branch(values, assumptions, region.entry, &Set::all())?;
    for &block in &region.blocks {
        let location = &region.function.blocks[block].location;
        let parent = region.parent(block);
        let domain = match region.cfg.loop_headed_by(block) {
            Some(looped) => iterations(values, assumptions, looped, &domains[&parent], &facts)?,
            None => match values.path(parent, block).ok_or(Reason::ControlFlow.at(location))?.possible() {
                always if always.is_true() => domains[&parent].clone(),
                cond => domains[&parent].given(&cond).simplified(),
            },
        };
        if domain.pieces()?.len() > MAX_PIECES {
            return Err(Reason::Budget("24 convex pieces in a domain").at(location));
        }
        assume_branch(values, assumptions, block, &domain)?;
        domains.insert(block, domain);
    }
    Ok(domains)
}

/// Assumes what the block's branch needs, and that it does not lead to an abort.
fn assume_branch(values: &mut Evaluator, assumptions: &mut Assumptions, id: BlockId, domain: &Set) -> Result<()> {
    let (function, cfg) = (values.region.function, values.region.cfg);
    let block = &function.blocks[id];
    let End::Branch(test) = block.end else { return Ok(()) };
    let required = match (&cfg.successors[id][..], &block.successors[..]) {
        (&[kept], &[first, second]) if first != second => {
            let dropped = &function.blocks[if kept == first { second } else { first }];
            match values.condition(test) {
                _ if dropped.end == End::Dead && dropped.instructions.is_empty() => Cond::TRUE,
                Some((cond, needs)) => needs & if kept == first { cond } else { !cond },
                None if values.forms == Forms::All && values.region.is_resumable() => Cond::TRUE,
                None => return Err(Reason::DataCheck.at(&block.location)),
            }
        }
        _ => values.affine_branch(test).map_or(Cond::TRUE, |(_, needs)| needs),
    };
    assumptions.require(&mut values.parameters, domain, &required)
}

/// The conditions of the branches that lead to the region, each with what it needs.
fn facts_on_entry(values: &mut Evaluator) -> Vec<(Cond, Cond)> {
    let (function, cfg) = (values.region.function, values.region.cfg);
    let dominators = std::iter::successors(Some(values.region.entry), |&block| (block != 0).then(|| cfg.idom[block]));
    let fact = |block: BlockId| {
        let &[from] = &cfg.predecessors[block][..] else { return None };
        let (End::Branch(test), &[first, second]) = (function.blocks[from].end, &function.blocks[from].successors[..])
        else {
            return None;
        };
        let (cond, needs) = values.affine_branch(test).filter(|_| first != second)?;
        Some((if first == block { cond } else { !cond }, needs))
    };
    dominators.filter_map(fact).take(MAX_FACTS).collect()
}

fn iterations(
    values: &mut Evaluator,
    assumptions: &mut Assumptions,
    id: LoopId,
    outer: &Set,
    facts: &[(Cond, Cond)],
) -> Result<Set> {
    let region = values.region;
    let exiting = region.cfg.exits(id)[0].0;
    let continues = values.continues(id).ok_or(Reason::Bound.at(&region.function.blocks[exiting].location))?;
    let (var, counter) = (region.counter(id), Index::from(region.counter(id)));

    if values.data_loops.endless.contains(&id) {
        return Ok(outer.given(&(counter.within(0, NOWHERE) & (continues | counter.equals(0)))).simplified());
    }

    // A rotated loop runs once whatever its bound, unless the test in front of it is known.
    let mut outer = outer.clone();
    let vars: Vec<Var> = continues.vars().into_iter().chain(outer.vars()).collect();
    for (fact, needs) in facts {
        for part in fact.conjuncts().iter().filter(|part| part.vars().iter().all(|var| vars.contains(var))) {
            if needs.vars().iter().all(|var| vars.contains(var)) && !matches!(part, Cond::Any(_)) {
                assumptions.require(&mut values.parameters, &Set::all(), needs)?;
                outer = outer.given(part);
            }
        }
    }

    let started = outer.given(&counter.is_ge(0));
    let earlier = Var::Later(0);
    let is_entered = continues.with(var, &(-1).into());
    let stopped = started.given(&!continues).renamed(|v| if v == var { earlier } else { v });
    let reached = started.minus(&stopped.given(&counter.is_gt(earlier)).exists(|v| v == earlier)).simplified();

    // A `!=` test never stops a loop that starts beyond its bound.
    let mut bounded = Set::none();
    for piece in reached.pieces()? {
        let has_end = |cond: &Cond| match cond {
            Cond::NonNegative(index) => index.coefficient(var) < 0,
            Cond::Zero(index) => index.coefficient(var) != 0,
            _ => false,
        };
        if piece.relaxed().to_cond()?.conjuncts().iter().any(has_end) {
            assumptions.forbid(&values.parameters, &piece.given(&counter.is_gt(PARAMETER_LIMIT * 4)))?;
            bounded = bounded.or(&piece);
        } else {
            assumptions.forbid(&values.parameters, &piece)?;
        }
    }
    // A rotated loop also runs once for sizes that no program means, such as negative ones.
    let pieces = bounded.convex_if_possible()?.pieces()?;
    let is_given = |var| matches!(var, Var::Param(param) if values.parameters.list[param].source == Source::Argument);
    let is_tested_last = region.cfg.loops[id].latches == [exiting] && values.forms == Forms::All;
    if pieces.len() > 1 && is_tested_last && is_entered.vars().into_iter().all(is_given) {
        let usual = bounded.given(&is_entered).convex_if_possible()?;
        if usual.pieces()?.len() == 1 {
            assumptions.require(&mut values.parameters, &outer, &is_entered)?;
            return Ok(usual);
        }
    }
    let mut kept = Set::none();
    for piece in &pieces {
        let repeats = || bounded.given(&counter.is_ge(1)).without_counters();
        if pieces.len() > 1 && !repeats().is_empty()? && piece.without_counters().and(&repeats().hull()).is_empty()? {
            assumptions.forbid(&values.parameters, piece)?;
        } else {
            kept = kept.or(piece);
        }
    }
    Ok(kept)
}
