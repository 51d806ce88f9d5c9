//! Storage contraction: keeps the users of a temporary in their common loop, where few of its copies are live.

use super::context::{Aim, Around, CpuRecipes};
use crate::analysis::contraction::Roles;
use crate::analysis::liveness;
use crate::cost::cpu::FEW_COPIES;
use crate::transform::{Attempt, Refusal::DoesNotFit};
use crate::tree::{Group, Tree};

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
        // A batch of products needs room for one of them, which can then take register tiles.
if let Some(Roles { others, .. }) = Roles::of(self.scop, &joined.pieces[joined.leader()])?
    && let Some(&batch) = others.first()
    && let Some(dim) = joined.forward_dim(self.scop, batch)?.filter(|dim| joined.varies_along(dim))
    && self.aim == Aim::Long
    && !joined.is_parallel(&dim)?
{
    return Ok((self.finish(Tree::open(&joined).iterate(&dim)?, around)?, count));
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
}
