//! Undoes LLVM's loop vectoriser where it kept the scalar loop.
//!
//! The vectoriser puts its loop in front of the original one, which then starts where the vector loop
//! stopped. Tests before the vector loop send short or overlapping cases straight to the original, from
//! its first iteration. Deciding such a test leaves the original loop alone.

use crate::cfg::{Cfg, LoopId};
use crate::edit;
use crate::ir::{BlockId, End, Function};
use crate::snapshot::Snapshot;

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
    changed
}

/// The branch that skips all vector loops in front of `scalar`, and the successor by which it does.
fn bypass_to(function: &Function, cfg: &Cfg, scalar: LoopId, is_marked: &dyn Fn(LoopId) -> bool) -> Option<(BlockId, BlockId)> {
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
        let is_bypass = matches!(function.blocks[test].end, End::Branch(_)) && function.blocks[test].successors.contains(&join);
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
