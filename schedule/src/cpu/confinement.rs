//! Keeps the users of a temporary in their common loop, where its copies would otherwise take too much room.

use super::{Around, Scheduler};
use crate::group::Group;
use crate::room::{self, FEW_COPIES};
use crate::tree::{Role, Tree};
use polyopt_isl::Result;

impl Scheduler<'_> {
    /// A loop around the first few of `components`, and how many it takes.
    pub(super) fn confined(
        &self,
        group: &Group,
        components: &[Vec<usize>],
        around: Around,
    ) -> Result<Option<(Tree, usize)>> {
        let (mut count, mut long_dimensions, mut left) = (1, None, self.oversized.clone());
        let is_used = |array: usize, parts: &[Vec<usize>]| room::uses(self.scop, &group.join(parts).pieces, array);
        while let Some(array) = left.iter().copied().find(|&array| is_used(array, &components[..count])) {
            left.remove(&array);
            if let Some(excess) = room::excess(self.scop, &group.pieces, array)? {
                count =
                    (count..components.len()).rfind(|&n| is_used(array, &components[n..=n])).map_or(count, |n| n + 1);
                long_dimensions = long_dimensions.max(Some(excess));
            }
        }
        let Some(long_dimensions) = long_dimensions else { return Ok(None) };
        let joined = group.join(&components[..count]);
        let Some(axis) = joined.source_axes(self.scop).into_iter().next() else { return Ok(None) };
        let leader = joined.leader();
        let is_short = joined.pieces[leader].span(&axis[leader])?.is_some_and(|span| span <= FEW_COPIES);
        let size = if is_short || long_dimensions > 2 { 1 } else { FEW_COPIES };
        let tree = match joined.is_parallel(&axis)? {
            true => self.spread(&joined, &axis, size, around, |body, around| self.group(body, around))?,
            false => self.looped(&joined, &axis, size, Role::Sequential, |body, _| self.group(body, around))?,
        };
        Ok(Some((tree, count)))
    }
}
