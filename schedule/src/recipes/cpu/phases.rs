//! Blocks of steps whose phases are pinned. Each phase is scheduled by itself.

use super::blocking::LAST_BLOCK_LEVEL;
use super::context::{Around, CpuRecipes};
use crate::recipes::prepare::block_sizes;
use crate::transform::delay::Phase;
use crate::transform::{Attempt, Slab};
use crate::tree::{Dimension, Group, Piece, Tree};
use polyopt_model::Index;

impl CpuRecipes<'_> {
    /// `level` is a position in the statements' times.
    pub(super) fn in_phases(&self, group: &Group, level: usize, around: Around) -> Attempt<Tree> {
        let time = |piece: &Piece| &self.scop.statements[piece.statement].time;
        let entries: Dimension = group.pieces.iter().filter_map(|piece| time(piece).get(level).cloned()).collect();
        if level == self.scop.pinned[group.pieces[0].statement] {
            return self.phase(group, &time(&group.pieces[0])[..level], &entries, around);
        }
        if level.is_multiple_of(2) {
            let positions = Vec::from_iter(0..entries.len());
            let parts = Vec::from_iter(positions.chunk_by(|&a, &b| entries[a] == entries[b]).map(<[usize]>::to_vec));
            return Tree::open(group).distribute(&parts)?.fill(|part| self.in_phases(part, level + 1, around));
        }
        let blocks = Tree::open(group).iterate(&entries)?;
        let position = blocks.counters().pop().map(|var| (var, 1));
        let change = format!("blocks of {} steps, settled on a panel", block_sizes(self.options)[0]);
        blocks
            .noting_if(level == 1, change)
            .fill(|block| self.in_phases(block, level + 1, Around { position, ..around }))
    }

    fn phase(&self, group: &Group, pinned: &[Index], steps: &Dimension, around: Around) -> Attempt<Tree> {
        let (block, around, level) = (around.position, Around { position: None, ..around }, pinned.len() / 2);
        let is = |phase: Phase| level > 0 && pinned.last().is_some_and(|place| phase.has(place));
        if is(Phase::Panel) && level > 1 {
            let inside = Around { block_level: LAST_BLOCK_LEVEL, ..around.tiled().shared() };
            return self.finish(Tree::open(group).iterate(steps)?, inside);
        }
        let Some((block, _)) = block.filter(|_| group.depth() > 2) else {
            return self.group(group, if is(Phase::Panel) { around.shared() } else { around });
        };
        let slab = Slab::new(block, group.direction(steps), block_sizes(self.options)[level - 1]);
        let parts = group.split_at(&[slab], &group.parallel_dims(self.scop)?)?;
        if is(Phase::Delayed) {
            return self.off_diagonal(&parts, Around { block_level: level, ..around.tiled() });
        }
        let tree = self.off_diagonal(&parts, around)?;
        let has_exit = |node: &&Tree| {
            node.pieces.iter().any(|piece| self.scop.statements[piece.statement].body.control().is_some())
        };
        match tree.nodes().into_iter().filter(has_exit).any(|node| node.shape.is_shared()) {
            true => self.off_diagonal(&parts, around.shared()),
            false => Ok(tree),
        }
    }
}
