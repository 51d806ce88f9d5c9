//! Undoes LLVM's loop vectoriser where it kept the scalar loop.
//!
//! The vectoriser puts its loop in front of the original one, which then starts where the vector loop
//! stopped. Tests before the vector loop send short or overlapping cases straight to the original, from
//! its first iteration. Deciding such a test leaves the original loop alone.

use crate::cfg::{Cfg, LoopId};
use crate::edit;
use crate::ir::{BlockId, Def, End, Function, Ty, ValueId};
use crate::snapshot::Snapshot;
use polyopt_model::{Binary, Type};

/// Returns whether it changed anything.
pub fn devectorize(snapshot: &Snapshot) -> bool {
    let function = &snapshot.function;
    let cfg = Cfg::of(function);
    let is_marked = |id: LoopId| cfg.loops[id].latches.iter().any(|&latch| function.blocks[latch].hints.vectorized);
    let mut changed = false;
    for scalar in (0..cfg.loops.len()).filter(|&id| is_marked(id)) {
        if let Some((test, bypass)) = bypass_to(function, &cfg, scalar, &is_marked) {
            edit::decide_branch(snapshot.blocks[test], function.blocks[test].successors[0] == bypass);
            // What stays behind the guard may be vectorised again.
            cfg.loops[scalar].latches.iter().for_each(|&latch| edit::forget_loop_hints(snapshot.blocks[latch]));
            changed = true;
        }
    }
    for &test in &cfg.order {
        if let Some((conflict_first, scalar)) = overlap_test(function, &cfg, test, &is_marked) {
            edit::decide_branch(snapshot.blocks[test], conflict_first);
            scalar
                .iter()
                .flat_map(|&id| &cfg.loops[id].latches)
                .for_each(|&latch| edit::forget_loop_hints(snapshot.blocks[latch]));
            changed = true;
        }
    }
    changed
}

/// A test of addresses that chooses between vector loops and their originals, which then never meet again.
/// Returns whether the originals are on the first side, and those loops.
fn overlap_test(
    function: &Function,
    cfg: &Cfg,
    test: BlockId,
    is_marked: &dyn Fn(LoopId) -> bool,
) -> Option<(bool, Vec<LoopId>)> {
    let (End::Branch(cond), &[first, second]) = (function.blocks[test].end, &function.blocks[test].successors[..])
    else {
        return None;
    };
    if !compares_addresses(function, cond, 0) {
        return None;
    }
    let has_vectors = |id: &LoopId| {
        let mut values = cfg.loops[*id].blocks.iter().flat_map(|&block| &function.blocks[block].instructions);
        values.any(|&value| function.values[value].ty == Ty::Vector)
    };
    let [first, second] = [first, second].map(|side| -> (Vec<LoopId>, Vec<LoopId>) {
        let is_own =
            |id: &LoopId| cfg.idom[side] == test && is_marked(*id) && cfg.dominates(side, cfg.loops[*id].header);
        (0..cfg.loops.len()).filter(is_own).partition(has_vectors)
    });
    let conflict_first = first.0.len() < second.0.len();
    let (originals, other) = if conflict_first { (first, second) } else { (second, first) };
    (originals.0.len() < other.0.len() && !originals.1.is_empty()).then_some((conflict_first, originals.1))
}

fn compares_addresses(function: &Function, value: ValueId, depth: usize) -> bool {
    const MAX_DEPTH: usize = 12;
    let value = &function.values[value];
    let below =
        || value.operands.iter().any(|&operand| depth < MAX_DEPTH && compares_addresses(function, operand, depth + 1));
    match value.def {
        Def::Compare { predicate, .. } if predicate.starts_with('u') => {
            function.values[value.operands[0]].scalar() == Some(Type::Pointer) || below()
        }
        Def::Cast { name, .. } => name == "ptrtoint",
        Def::Binary { op: Binary::And | Binary::Or | Binary::Add | Binary::Sub, .. } | Def::Select | Def::Freeze => {
            below()
        }
        _ => false,
    }
}

/// The branch that skips all vector loops in front of `scalar`, and the successor by which it does.
fn bypass_to(
    function: &Function,
    cfg: &Cfg,
    scalar: LoopId,
    is_marked: &dyn Fn(LoopId) -> bool,
) -> Option<(BlockId, BlockId)> {
    // The remainder may have been unrolled since, which puts a prologue between the join and the loop.
    const MAX_CLIMB: usize = 5;
    let first = cfg.preheader(scalar);
    let above = std::iter::successors(Some(first), |&block| (block != 0).then(|| cfg.idom[block]));
    for join in above.take(MAX_CLIMB).take_while(|&block| cfg.loop_of[block] == cfg.loop_of[first]) {
        let test = cfg.idom[join];
        let skipped = blocks_between(cfg, test, join);
        let loops: Vec<_> = skipped.iter().filter_map(|&block| cfg.loop_headed_by(block)).collect();
        if !loops.iter().any(|&id| is_marked(id)) {
            continue;
        }
        // The loop resumes from a phi at the join, and only the vectoriser's code is skipped.
        let is_bypass =
            matches!(function.blocks[test].end, End::Branch(_)) && function.blocks[test].successors.contains(&join);
        return (is_bypass && loops.iter().all(|&id| is_marked(id)) && starts_from(function, cfg, scalar, join))
            .then_some((test, join));
    }
    None
}

/// Whether a counter of the loop takes its first value from a phi of `join`.
fn starts_from(function: &Function, cfg: &Cfg, id: LoopId, join: BlockId) -> bool {
    let mut pending: Vec<_> = function.phis(cfg.loops[id].header).collect();
    let mut seen = pending.clone();
    while let Some(value) = pending.pop() {
        let value = &function.values[value];
        if value.block == Some(join) && value.is_phi() && value.bits().is_some() {
            return true;
        }
        if value.is_phi() && value.block.is_some_and(|block| cfg.dominates(join, block)) {
            let fresh: Vec<_> = value.operands.iter().copied().filter(|operand| !seen.contains(operand)).collect();
            seen.extend(&fresh);
            pending.extend(fresh);
        }
    }
    false
}

/// The blocks on paths from `top` to `bottom`, which it dominates.
fn blocks_between(cfg: &Cfg, top: BlockId, bottom: BlockId) -> Vec<BlockId> {
    let (mut blocks, mut pending) = (Vec::new(), cfg.predecessors[bottom].clone());
    while let Some(block) = pending.pop() {
        if block != top && block != bottom && !blocks.contains(&block) {
            blocks.push(block);
            pending.extend(&cfg.predecessors[block]);
        }
    }
    blocks
}
