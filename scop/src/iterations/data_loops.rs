//! Inner loops that end on their data: those with bounds from an array, and those that run until they are done.
//!
//! The domain of such a loop has all iterations that its affine exits allow. A statement then ends it.

use super::affine::Evaluator;
use super::paths::Path;
use crate::llvm::cfg::LoopId;
use crate::llvm::ir::{BlockId, Def, ValueId};
use polyopt_model::{Binary, Type};
use std::collections::{BTreeMap, BTreeSet};

/// Deeper nests inside such a loop are better off as regions of their own.
const MAX_INNER_LOOPS: usize = 1;

#[derive(Default)]
pub struct DataLoops {
    /// The blocks from which the data may leave a loop, and where it goes.
    pub exits: BTreeMap<BlockId, BlockId>,
    loops: BTreeSet<LoopId>,
    /// Those without an affine bound. Their counters may wrap around, and so are data too.
    pub endless: BTreeSet<LoopId>,
}

impl DataLoops {
    pub fn contains(&self, id: LoopId) -> bool {
        self.loops.contains(&id)
    }
}

impl Evaluator<'_> {
    pub(super) fn find_data_loops(&mut self) {
        let (region, cfg) = (self.region, self.region.cfg);
        for id in
            region.blocks.iter().filter_map(|&block| cfg.loop_headed_by(block)).filter(|_| region.nests().len() == 1)
        {
            let (header, latch) = (cfg.loops[id].header, cfg.loops[id].latches[0]);
            let is_shallow =
                cfg.loops[id].blocks.iter().all(|&block| cfg.depth(block) <= cfg.depth(header) + MAX_INNER_LOOPS);
            let is_allowed = if region.depth(header) == 1 { region.may_end_on_data } else { is_shallow };
            if !is_allowed || self.continues(id).is_some() {
                continue;
            }
            for (from, to) in cfg.exits(id) {
                if self.path_by_edge(header, from, to).as_ref().and_then(Path::exact).is_none() {
                    self.data_loops.exits.insert(from, to);
                }
            }
            let is_tested = cfg
                .exits(id)
                .iter()
                .any(|exit| self.data_loops.exits.contains_key(&exit.0) && cfg.dominates(exit.0, latch));
            self.data_loops.loops.insert(id);
            if !self.continues(id).is_some_and(|continues| continues.uses(region.counter(id))) {
                self.data_loops.endless.insert(id);
                // Where a condition around it fails, only a test that every iteration makes can end it.
                self.data_loops.loops.retain(|&own| own != id || is_tested);
            }
            self.start_afresh();
        }
    }

    /// Whether a loop around a block may end before it gets there.
    pub fn may_be_cut_off(&self, block: BlockId) -> bool {
        self.region.cfg.loops_around(block).into_iter().any(|id| self.data_loops.contains(id))
    }

    /// Whether the second block lies in such a loop, and the first does not.
    pub fn enters_a_loop_on_data(&self, from: BlockId, to: BlockId) -> bool {
        self.region
            .cfg
            .loops_around(to)
            .into_iter()
            .any(|id| self.data_loops.contains(id) && !self.region.cfg.contains(id, from))
    }

    /// For an integer of such a loop that changes by a constant: its first value, and that step.
    pub fn stepped(&self, phi: ValueId, id: LoopId) -> Option<(ValueId, i64)> {
        let (value, cfg) = (self.at(phi), self.region.cfg);
        let next = self.at(value.incoming_from(cfg.loops[id].latches[0]).filter(|_| self.data_loops.contains(id))?);
        let (Def::Binary { op, .. }, &[old, step], Some(Type::Int(_))) =
            (&next.def, &next.operands[..], value.scalar())
        else {
            return None;
        };
        let step = self.at(step).constant().filter(|_| old == phi)?;
        let step = match op {
            Binary::Add => step,
            Binary::Sub => step.wrapping_neg(),
            _ => return None,
        };
        Some((value.incoming_from(cfg.preheader(id))?, step))
    }
}
