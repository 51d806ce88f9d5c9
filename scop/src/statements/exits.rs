//! The statements for exits on data, and for the state with which the original resumes.

use super::builder::{Builder, Point};
use super::operands::Forming;
use super::temporaries::Temporaries;
use crate::iterations::paths::Path;
use crate::llvm::ir::{BlockId, End, ValueId};
use crate::reason::{Reason, Result};
use polyopt_model::{Access, Control, Index, Statement, Var};

impl Builder<'_> {
    /// The checks that the data may fail, each with when it does.
    fn expectations(&mut self) -> Vec<(BlockId, Path)> {
        let (region, mut found) = (self.region, Vec::new());
        for &from in region.blocks.iter().filter(|&&block| region.aborts(block)) {
            let block = &region.function.blocks[from];
            let fails_if_true = !region.cfg.successors[from].contains(&block.successors[0]);
            let dropped = &region.function.blocks[block.successors[usize::from(!fails_if_true)]];
            if let End::Branch(test) = block.end
                && !(dropped.end == End::Dead && dropped.instructions.is_empty())
                && self.values.condition(test).is_none()
            {
                found.push((from, Path::Data(test, fails_if_true)));
            }
        }
        found
    }

    /// The phis of the outermost loop, if the original may have to take over from one of its iterations.
    pub fn resumed(&mut self) -> Vec<ValueId> {
        let header = self.region.blocks.first().filter(|_| !self.expectations().is_empty());
        header.into_iter().flat_map(|&header| self.region.function.phis(header)).collect()
    }

    /// After all that a block hands to its successors' phis.
    fn point_of_branch(&self, block: BlockId) -> Point {
        self.point(block, self.region.branch_of(block))
    }

    pub(super) fn controls(&mut self, temporaries: &mut Temporaries) -> Result<Vec<Statement>> {
        let (cfg, mut statements) = (self.region.cfg, Vec::new());
        let exits = Vec::from_iter(
            self.values
                .data_loops
                .exits
                .clone()
                .into_iter()
                .map(|(from, to)| (Control::Continue, (from, self.values.edge(from, to)))),
        );
        for (control, (from, edge)) in
            exits.into_iter().chain(self.expectations().into_iter().map(|own| (Control::Expect, own)))
        {
            let (mut at, mut required) = (self.point(from, self.region.end_of(from)), None);
            if let Some(looped) = cfg.loop_of[from].filter(|_| control == Control::Continue) {
                // A loop that the source passes over must not run for ever.
                (at, required) =
                    (self.point_of_branch(from), self.values.data_guard(cfg.loops[looped].header).flatten());
                if !at.domain.admits(&Index::from(Var::Counter(self.region.depth(from) - 1)).is_ge(1))? {
                    return Err(Reason::Bound.at(&self.region.function.blocks[from].location));
                }
            }
            let leaves = self
                .values
                .data_guard(from)
                .ok_or(Reason::ControlFlow)?
                .into_iter()
                .fold(edge, |edge, above| above.and(edge));
            statements.extend(Forming::new(self, temporaries, |_| at).control(control, required, leaves)?);
        }
        Ok(statements)
    }

    /// Stores the next iteration's value of a phi.
    pub(super) fn hand_over(
        &mut self,
        phi: ValueId,
        target: usize,
        temporaries: &mut Temporaries,
    ) -> Result<Option<Statement>> {
        let (region, header) = (self.region, self.region.blocks[0]);
        let latch = region.cfg.loops[region.nests()[0]].latches[0];
        let next = self.values.at(phi).incoming_from(latch).ok_or(Reason::ControlFlow)?;
        let at = self.point_on_edge(latch, header, region.end_of(latch) - 1);
        let mut forming = Forming::new(self, temporaries, |_| at);
        let value = forming.value(next)?;
        forming.store(Access::new(target, Vec::new()), value, None)
    }
}
