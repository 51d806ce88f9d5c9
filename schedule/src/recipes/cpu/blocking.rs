//! Blocking of the sequential loop of an elimination or a triangular solve.
//!
//! Within a block of steps, the rows and columns before, inside and after the block depend on each other in one
//! direction only. Split there, the large parts are plain contractions, and the thin ones are blocked again.

use super::context::{Around, CpuRecipes};
use crate::analysis::contraction::Roles;
use crate::cost::cpu::{BLOCK_STEPS, MAX_UNBLOCKED_DIAGONAL, PANEL_ROWS, PANEL_STEPS, ROW_STEPS};
use crate::knobs::Knob;
use crate::transform::{Attempt, Refusal::DoesNotFit, Slab, fits};
use crate::tree::{Dimension, Group, Tree};
use polyopt_isl::Result;
use polyopt_model::Var;

/// A level at which no further blocks are made.
pub const LAST_BLOCK_LEVEL: usize = 2;

impl CpuRecipes<'_> {
    pub(super) fn blocked_steps(&self, group: &Group, parallel: &[(Var, Dimension)], around: Around) -> Attempt<Tree> {
        let leader = &group.pieces[group.leader()];
        fits(parallel.len() + 1 < group.depth() && group.is_regular()?)?;
        let contraction = Roles::of(self.scop, leader)?.ok_or(DoesNotFit)?.contraction;
        let outer = self.options.size(0, Knob::BlockSteps, BLOCK_STEPS);
        let size = match around.block_level {
            0 => outer,
            1 if outer >= 16 => self.choose(Knob::PanelSteps, PANEL_STEPS).min(outer / 4),
            _ => return Err(DoesNotFit),
        };
        // Blocks on the diagonal are worth one more level of code, since the other threads wait for them.
        let is_diagonal = around.block_level == 1 && parallel.is_empty() && outer > MAX_UNBLOCKED_DIAGONAL;
        let spans = leader.free.iter().map(|&var| leader.span(&var.into())).collect::<Result<Vec<_>>>()?;
        fits(spans.iter().any(|span| span.is_none_or(|span| span > outer)) || is_diagonal)?;
        let steps = group.forward_dim(self.scop, contraction.steps[0].0)?.ok_or(DoesNotFit)?;
        let (sign, (block, var)) = (group.direction(&steps), group.probe(&steps, size)?);
        if !block.split_at(&[Slab::new(var, sign, size)], parallel)?.has_bulk(self.scop)? {
            fits(parallel.is_empty() && !around.is_tiled)?;
            return self.steps_by_row(group, &steps, contraction.row, around);
        }

        let inside = Around { block_level: around.block_level + 1, ..around.tiled() };
        let in_blocks = |this: &CpuRecipes, group: &Group, around: Around| {
            let blocks = Tree::open(group).tile(&steps, size)?.split_at_iteration(sign, size, parallel)?;
            blocks.fill(|parts| this.off_diagonal(parts, around))
        };
        let Some((_, rows)) = parallel.first().filter(|_| around.block_level > 0) else {
            return Ok(
                in_blocks(self, group, inside)?.noting_if(around.block_level == 0, format!("blocks of {size} steps"))
            );
        };
        around.spread(group, rows, self.choose(Knob::PanelRows, PANEL_ROWS))?.fill(|strip| {
            match self.strides(group, rows).suits_vectors() {
                true => in_blocks(self, strip, inside.shared()),
                false => self.on_copy(strip, rows, |this, strip| in_blocks(this, strip, inside.shared())),
            }
        })
    }

    /// Where only the rows come apart, each takes a few steps at once while it is in the cache.
    fn steps_by_row(&self, group: &Group, steps: &Dimension, row: Var, around: Around) -> Attempt<Tree> {
        let others = group.pieces[group.leader()].free.iter().filter(|&&var| var != row);
        let whole = Vec::from_iter(others.map(|&var| (var, group.along(var, 1))));
        let size = self.options.size(0, Knob::RowSteps, ROW_STEPS);
        let blocks = Tree::open(group).tile(steps, size)?.split_at_iteration(group.direction(steps), size, &whole)?;
        blocks.noting(format!("{size} steps for each row")).fill(|parts| {
            let has_free_rows = parts.parts().into_iter().map(|part| part.is_parallel(&part.along(row, 1)));
            fits(has_free_rows.collect::<Result<Vec<_>>>()?.contains(&true))?;
            self.group(parts, Around { block_level: LAST_BLOCK_LEVEL, ..around.tiled() })
        })
    }

    pub(super) fn off_diagonal(&self, parts: &Group, around: Around) -> Attempt<Tree> {
        Tree::open(parts).distribute(&parts.components_with_twins(self.scop)?)?.fill(|part| {
            // The block on the diagonal has too little work to share.
            let is_small = around.has_threads && part.pieces[part.leader()].is_small()?;
            self.component(part, if is_small { around.shared() } else { around })
        })
    }
}
