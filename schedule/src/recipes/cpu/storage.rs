//! Storage contraction: keeps the users of a temporary in their common loop, where few of its copies are live.

use super::context::{Around, CpuRecipes};
use crate::analysis::contraction::Roles;
use crate::analysis::dimensions::Demand;
use crate::analysis::liveness;
use crate::cost::cpu::{FEW_COPIES, SUMMED_TILE_SIDE};
use crate::transform::{Attempt, Refusal::DoesNotFit, fits, optional};
use crate::tree::{Contraction, Group, Tree};

impl CpuRecipes<'_> {
    pub(super) fn contracted_storage(
        &self,
        group: &Group,
        components: &[Vec<usize>],
        around: Around,
    ) -> Attempt<(Tree, usize)> {
        let (mut count, mut long_dimensions, mut left) = (1, None, self.oversized.clone());
        let is_used = |array: usize, parts: &[Vec<usize>]| liveness::uses(self.scop, &group.join(parts).pieces, array);
        while let Some(array) = left.iter().copied().find(|&array| is_used(array, &components[..count])) {
            left.remove(&array);
            if let Some(excess) = liveness::excess(self.scop, &group.pieces, array)? {
                count =
                    (count..components.len()).rfind(|&n| is_used(array, &components[n..=n])).map_or(count, |n| n + 1);
                long_dimensions = long_dimensions.max(Some(excess));
            }
        }
        let (long_dimensions, joined) = (long_dimensions.ok_or(DoesNotFit)?, group.join(&components[..count]));
        if let Some(tree) = optional(self.one_product_at_a_time(&joined, around))? {
            return Ok((tree, count));
        }
        let (dim, leader) = (joined.source_dims(self.scop).into_iter().next().ok_or(DoesNotFit)?, joined.leader());
        let is_short = joined.pieces[leader].span(&dim[leader])?.is_some_and(|span| span <= FEW_COPIES);
        let size = if is_short || long_dimensions > 2 { 1 } else { FEW_COPIES };
        let tree = match joined.is_parallel(&dim)? {
            true => self.finish(around.spread(&joined, &dim, size)?, around.shared())?,
            false => self.finish(Tree::open(&joined).tile(&dim, size)?, around)?,
        };
        Ok((tree, count))
    }

    /// A product that is only searched or summed along its rows needs room for one tile.
    fn consumed_by_tiles(&self, group: &Group, contraction: &Contraction, around: Around) -> Attempt<Tree> {
        let columns = group
            .extend_dim(self.scop, group.leader(), &contraction.column.into(), Demand::Parallel)?
            .ok_or(DoesNotFit)?;
        let rows = group.forward_dim(self.scop, contraction.row)?.ok_or(DoesNotFit)?;
        let tiles = around.spread(group, &columns, SUMMED_TILE_SIDE)?.tile(&rows, SUMMED_TILE_SIDE)?;
        self.finish(tiles, around.shared().tiled())
    }

    /// Products that are added up one after another need room for a tile of just one.
    fn one_product_at_a_time(&self, group: &Group, around: Around) -> Attempt<Tree> {
        let Roles { contraction, others } = Roles::of(self.scop, &group.pieces[group.leader()])?.ok_or(DoesNotFit)?;
        if others.is_empty() {
            return self.consumed_by_tiles(group, &contraction, around);
        }
        let batch = group.forward_dim(self.scop, *others.first().ok_or(DoesNotFit)?)?.ok_or(DoesNotFit)?;
        let parallel = group.parallel_dims(self.scop)?;
        let along = |counter| parallel.iter().find(|own| own.0 == counter).map(|own| &own.1).ok_or(DoesNotFit);
        fits(group.varies_along(&batch) && !group.is_parallel(&batch)?)?;
        let tiles = around
            .spread(group, along(contraction.column)?, SUMMED_TILE_SIDE)?
            .tile(along(contraction.row)?, SUMMED_TILE_SIDE)?;
        self.finish(tiles.iterate(&batch)?, around.shared().tiled())
    }
}
