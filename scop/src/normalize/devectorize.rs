//! Undoes LLVM's loop vectoriser where it kept the scalar loop.
//!
//! The vectoriser puts its loop in front of the original one, which then starts where the vector loop
//! stopped. Tests before the vector loop send short or overlapping cases straight to the original, from
//! its first iteration. Deciding such a test leaves the original loop alone.
//!
//! This trusts the vectoriser's marks, so a branch is decided only where all of its traces are there.

use crate::llvm::cfg::{Cfg, LoopId, reverse_postorder};
use crate::llvm::edit;
use crate::llvm::ir::{BlockId, Def, End, Function, LoopHints, Ty, Value, ValueId};
use crate::llvm::snapshot::Snapshot;
use polyopt_model::{Binary, Type};
use std::collections::BTreeSet;

/// Returns whether it changed anything.
pub fn devectorize(snapshot: &Snapshot) -> bool {
    let cfg = Cfg::of(&snapshot.function);
    let loops = Loops { function: &snapshot.function, cfg: &cfg };
    let decisions = loops.decisions();
    for Decision { test, towards, originals } in &decisions {
        edit::decide_branch(snapshot.blocks[*test], snapshot.function.blocks[*test].successors[0] == *towards);
        // What stays behind the guard may be vectorised again.
        originals
            .iter()
            .filter_map(|&id| loops.hinted_block(id))
            .for_each(|latch| edit::forget_loop_hints(snapshot.blocks[latch]));
    }
    !decisions.is_empty()
}

/// The loops that [`devectorize`] would cut off.
pub fn vector_copies(function: &Function, cfg: &Cfg) -> Vec<LoopId> {
    let mut successors: Vec<Vec<BlockId>> = function.blocks.iter().map(|block| block.successors.clone()).collect();
    for Decision { test, towards, .. } in (Loops { function, cfg }).decisions() {
        successors[test] = vec![towards];
    }
    let reached = BTreeSet::from_iter(reverse_postorder(&successors));
    (0..cfg.loops.len()).filter(|&id| !reached.contains(&cfg.loops[id].header)).collect()
}

struct Decision {
    test: BlockId,
    towards: BlockId,
    originals: Vec<LoopId>,
}

struct Loops<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
}

impl Loops<'_> {
    fn decisions(&self) -> Vec<Decision> {
        let bypasses = (0..self.cfg.loops.len()).filter_map(|id| self.bypass_to(id));
        bypasses.chain(self.cfg.order.iter().filter_map(|&test| self.overlap_test(test))).collect()
    }

    /// Unrolling can leave the metadata on a branch that is no longer the latch.
    fn hinted_block(&self, id: LoopId) -> Option<BlockId> {
        let mut own = self.cfg.loops[id].blocks.iter().copied().filter(|&block| self.cfg.loop_of[block] == Some(id));
        own.rfind(|&block| self.function.blocks[block].hints.vectorized)
    }

    fn hints(&self, id: LoopId) -> LoopHints {
        self.hinted_block(id).map(|block| self.function.blocks[block].hints).unwrap_or_default()
    }
    fn values(&self, id: LoopId) -> impl Iterator<Item = &Value> {
        self.cfg.loops[id]
            .blocks
            .iter()
            .flat_map(|&block| &self.function.blocks[block].instructions)
            .map(|&value| &self.function.values[value])
    }

    fn has_vectors(&self, id: LoopId) -> bool {
        self.values(id).flat_map(|value| &value.operands).any(|&operand| self.function.values[operand].ty == Ty::Vector)
    }

    /// The vectoriser forbids run-time unrolling of every loop that it makes.
    fn may_be_new(&self, id: LoopId) -> bool {
        self.hints(id).vectorized && self.hints(id).no_runtime_unrolling
    }

    /// The objects that some loops store to.
    fn targets(&self, loops: &[LoopId]) -> BTreeSet<ValueId> {
        let pointers = loops.iter().flat_map(|&id| self.values(id)).filter_map(|value| match value.def {
            Def::Store { .. } => Some(value.operands[1]),
            _ => value
                .intrinsic()
                .filter(|name| name.starts_with("masked.store") || name.starts_with("masked.scatter"))
                .map(|_| value.operands[1]),
        });
        let (mut pending, mut seen, mut roots): (Vec<_>, _, _) = (pointers.collect(), BTreeSet::new(), BTreeSet::new());
        while let Some(root) = pending.pop().map(|pointer| self.function.root(pointer)) {
            match &self.function.values[root] {
                phi if phi.is_phi() => pending.extend(phi.operands.iter().filter(|&&operand| seen.insert(operand))),
                _ => drop(roots.insert(root)),
            }
        }
        roots
    }

    /// The branch that skips all vector loops in front of a remainder loop.
    fn bypass_to(&self, scalar: LoopId) -> Option<Decision> {
        // The remainder may have been unrolled since, which puts a prologue between the join and the loop.
        const MAX_CLIMB: usize = 5;
        let (function, cfg, first) = (self.function, self.cfg, self.cfg.preheader(scalar));
        if !self.hints(scalar).vectorized || self.has_vectors(scalar) {
            return None;
        }
        let above = std::iter::successors(Some(first), |&block| (block != 0).then(|| cfg.idom[block]));
        let mut joins = above.take(MAX_CLIMB).take_while(|&block| cfg.loop_of[block] == cfg.loop_of[first]);
        let (join, skipped) = joins.find_map(|join| {
            let skipped = self.loops_between(cfg.idom[join], join);
            skipped.iter().any(|&id| self.hints(id).vectorized).then_some((join, skipped))
        })?;
        let test = cfg.idom[join];
        let is_bypass =
            matches!(function.blocks[test].end, End::Branch(_)) && function.blocks[test].successors.contains(&join);
        let is_same_work =
            skipped.iter().all(|&id| self.may_be_new(id) && self.targets(&[id]) == self.targets(&[scalar]));
        (is_bypass && is_same_work && self.counts_from(scalar, join)).then(|| Decision {
            test,
            towards: join,
            originals: vec![scalar],
        })
    }

    /// Whether a counter of the loop takes its first value from a phi of `join`. The vectoriser's own count from zero.
    fn counts_from(&self, id: LoopId, join: BlockId) -> bool {
        let (function, looped) = (self.function, &self.cfg.loops[id]);
        let is_counter = |&phi: &ValueId| {
            let step_back = |&value: &ValueId| match &function.values[value] {
                Value {
                    def: Def::Binary { op: Binary::Add | Binary::Or, .. } | Def::Offset { .. }, operands, ..
                } => {
                    operands[1..].iter().all(|&step| function.values[step].constant().is_some()).then_some(operands[0])
                }
                _ => None,
            };
            std::iter::successors(function.values[phi].incoming_from(looped.latches[0]), step_back)
                .skip(1)
                .any(|value| value == phi)
        };
        let mut pending: Vec<_> = function.phis(looped.header).filter(is_counter).collect();
        let mut seen = BTreeSet::new();
        while let Some(value) = pending.pop().map(|value| &function.values[value]) {
            match value.block.filter(|_| value.is_phi()) {
                Some(block) if block == join => return true,
                Some(block) if self.cfg.dominates(join, block) => {
                    pending.extend(value.operands.iter().filter(|&&operand| seen.insert(operand)))
                }
                _ => {}
            }
        }
        false
    }

    /// The loops on paths from `top` to `bottom`, which it dominates.
    fn loops_between(&self, top: BlockId, bottom: BlockId) -> Vec<LoopId> {
        let (mut blocks, mut pending) = (BTreeSet::new(), self.cfg.predecessors[bottom].clone());
        while let Some(block) = pending.pop() {
            if block != top && block != bottom && blocks.insert(block) {
                pending.extend(&self.cfg.predecessors[block]);
            }
        }
        blocks.into_iter().filter_map(|block| self.cfg.loop_headed_by(block)).collect()
    }

    /// A test of addresses with only originals on one side and their vector loops on the other, as is left where a
    /// constant trip count needs no remainder.
    fn overlap_test(&self, test: BlockId) -> Option<Decision> {
        let (cfg, block) = (self.cfg, &self.function.blocks[test]);
        let (End::Branch(cond), &[first, second]) = (block.end, &block.successors[..]) else { return None };
        if !self.compares_addresses(cond, 0) {
            return None;
        }
        let behind = |side: BlockId| -> (Vec<LoopId>, Vec<LoopId>) {
            let own =
                (0..cfg.loops.len()).filter(|&id| cfg.idom[side] == test && cfg.dominates(side, cfg.loops[id].header));
            own.partition(|&id| self.hints(id).vectorized)
        };
        [(first, second), (second, first)].into_iter().find_map(|(towards, away)| {
            let ((originals, around), (new, around_new)) = (behind(towards), behind(away));
            let are_originals =
                !originals.is_empty() && originals.iter().all(|&id| !self.may_be_new(id) && !self.has_vectors(id));
            let are_new = new.len() >= originals.len() && new.iter().all(|&id| self.may_be_new(id));
            let is_same_work = around.len() >= around_new.len() && self.targets(&originals) == self.targets(&new);
            (are_originals && are_new && is_same_work).then_some(Decision { test, towards, originals })
        })
    }

    fn compares_addresses(&self, value: ValueId, depth: usize) -> bool {
        const MAX_DEPTH: usize = 12;
        let value = &self.function.values[value];
        let below =
            || depth < MAX_DEPTH && value.operands.iter().any(|&operand| self.compares_addresses(operand, depth + 1));
        match value.def {
            Def::Compare { predicate, .. } if predicate.starts_with('u') => {
                self.function.values[value.operands[0]].scalar() == Some(Type::Pointer) || below()
            }
            Def::Cast { name, .. } => name == "ptrtoint",
            Def::Binary { op: Binary::And | Binary::Or | Binary::Add | Binary::Sub, .. }
            | Def::Select
            | Def::Freeze => below(),
            _ => false,
        }
    }
}
