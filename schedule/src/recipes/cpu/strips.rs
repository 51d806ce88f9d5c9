//! Steps that each sum down the remaining columns and then update them, as in orthogonalisations and reflections.

use super::context::{Around, CpuRecipes};
use super::only;
use crate::cost::cpu::{STRIP_STEPS, SUM_VECTORS};
use crate::knobs::Knob;
use crate::transform::{Attempt, Refusal::DoesNotFit, fits, optional};
use crate::tree::{Dimension, Group, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Index, Var};

/// For each piece, its position along the columns if it works on those beyond the step.
type Columns = Vec<Option<Index>>;

impl CpuRecipes<'_> {
    pub(super) fn steps_on_strips(
        &self,
        group: &Group,
        parallel: &[(Var, Dimension)],
        around: Around,
    ) -> Attempt<Tree> {
        let is_outermost = !around.is_tiled && self.options.tile.is_empty() && self.scop.pinned.is_empty();
        let deepest = group.pieces.iter().filter(|piece| piece.free.len() == 3).count();
        fits(is_outermost && parallel.is_empty() && group.depth() == 3 && deepest == 2 && group.is_regular()?)?;
        for &counter in &group.pieces[group.leader()].free[..2] {
            if let Some(steps) = group.forward_dim(self.scop, counter)?
                && let Some(columns) = self.columns_beyond(group, &steps)?
                && let Some(tree) = optional(self.in_blocks_of_steps(group, &steps, &columns, around))?
            {
                return Ok(tree);
            }
        }
        Err(DoesNotFit)
    }

    fn columns_beyond(&self, group: &Group, steps: &Dimension) -> Result<Option<Columns>> {
        let (step, var) = group.probe(steps, 1)?;
        let (deep, others): (Vec<_>, Vec<_>) =
            (0..step.pieces.len()).partition(|&piece| step.pieces[piece].free.len() == 2);
        let along = |taken: &[usize]| -> Result<Option<Dimension>> {
            let part = step.select(taken);
            let [(_, dim)] = &part.parallel_dims(self.scop)?[..] else { return Ok(None) };
            let mut all = part.pieces.iter().zip(dim);
            let are_beyond = all.try_fold(true, |all, (piece, at)| {
                Result::Ok(all && piece.varies(at) && piece.set.implies(&at.is_ge(var))?)
            })?;
            Ok(are_beyond.then(|| dim.clone()))
        };
        let Some(mut best) = (if deep.len() == 2 { along(&deep)? } else { None }).map(|dim| (deep, dim)) else {
            return Ok(None);
        };
        for piece in others.into_iter().filter(|&piece| !step.pieces[piece].free.is_empty()) {
            let more = [&best.0[..], &[piece]].concat();
            best = along(&more)?.map_or(best, |dim| (more, dim));
        }
        let position = |piece: usize| Some(best.1[best.0.iter().position(|&own| own == piece)?].clone());
        Ok(Some((0..step.pieces.len()).map(position).collect()))
    }

    fn in_blocks_of_steps(&self, group: &Group, steps: &Dimension, columns: &Columns, around: Around) -> Attempt<Tree> {
        let size = self.choose(Knob::BlockSteps, STRIP_STEPS);
        let width =
            self.choose(Knob::TransposedRows, SUM_VECTORS * self.machine.vector_bytes / self.element_bytes(group));
        let blocks = Tree::open(group).tile(steps, size)?;
        let end = (Index::from(*only(&blocks.counters())?) + 1) * size;
        blocks.noting(format!("blocks of {size} steps")).fill(|block| {
            let is_beyond = |piece: usize| columns[piece].as_ref().map_or(false.into(), |at| at.is_ge(&end));
            let (near, far) = (block.part_where(|piece| !is_beyond(piece))?, block.part_where(is_beyond)?);
            let [steps_of_far, columns] =
                [steps.iter().cloned().map(Some).collect(), columns.clone()].map(|dim: Columns| {
                    Vec::from_iter(dim.into_iter().zip(columns).filter_map(|(at, own)| at.filter(|_| own.is_some())))
                });
            fits(near.pieces.len() == steps.len() && far.pieces.len() == columns.len())?;
            block.ensure_first(|piece| !is_beyond(piece))?;
            let inside = around.shared().tiled();
            let strips = around.spread(&far, &columns, width)?.fill(|strip| {
                self.on_copy(strip, &columns, |this, strip| this.updates_with_next_sums(strip, &steps_of_far, &columns))
            })?;
            Ok(Tree::sequence(block, vec![self.finish(Tree::open(&near).iterate(steps)?, inside)?, strips]))
        })
    }

    /// The update runs a step late, so that the rows which it has in common with that step's sums take one pass.
    fn updates_with_next_sums(&self, strip: &Group, steps: &Dimension, columns: &Dimension) -> Attempt<Tree> {
        let deep = Vec::from_iter((0..strip.pieces.len()).filter(|&piece| strip.pieces[piece].free.len() == 3));
        let &[sums, update] = &deep[..] else { return Err(DoesNotFit) };
        let late = Vec::from_iter(steps.iter().enumerate().map(|(piece, at)| at + i64::from(piece >= update)));
        let row_of = |piece: usize| {
            let mut free = strip.pieces[piece].free.iter().copied();
            free.find(|&var| !steps[piece].uses(var) && !columns[piece].uses(var)).map(Index::from).ok_or(DoesNotFit)
        };
        let (rows, row) = ([row_of(sums)?, row_of(update)?], strip.names.fresh());
        Tree::open(strip).noting("loops fused").vectorize(columns)?.iterate(&late)?.fill(|step| {
            let taken = |piece: usize, at: &Index| step.pieces[piece].set.given(&at.equals(row)).without_counters();
            let common = taken(sums, &rows[0]).and(&taken(update, &rows[1])).simplified().to_cond()?;
            let mut shared = Vec::new();
            let mut parts = step.split(|position, piece| {
                let Some(which) = deep.iter().position(|&own| own == position) else {
                    return Ok(vec![piece.set.clone()]);
                };
                let inside = piece.set.given(&common.with(row, &rows[which]));
                let others =
                    step.beside(vec![piece.narrowed_to(piece.set.minus(&inside).simplified())?]).in_convex_parts(3)?;
                Ok([inside].into_iter().chain(others.pieces.into_iter().map(|piece| piece.set)).collect::<Vec<Set>>())
            })?;
            for piece in [sums, update] {
                shared.extend(parts.pieces.iter().position(|own| own.statement == step.pieces[piece].statement));
            }
            let &[first, second] = &shared[..] else { return Err(DoesNotFit) };
            let order = parts.components_with(&[(first, second)]);
            parts.pieces.iter_mut().for_each(|piece| piece.set = piece.set.simplified());
            Tree::open(&parts).distribute(&order)?.fill(|part| {
                let is_pair = part.pieces.len() == 2 && part.pieces[0].statement != part.pieces[1].statement;
                let tree =
                    if is_pair { Tree::open(part).iterate(&rows)?.distribute_fully()? } else { Tree::open(part) };
                tree.in_source_order(self.scop)
            })
        })
    }
}
