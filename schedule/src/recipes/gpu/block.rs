//! Schedules the work of one block: what it stages in shared memory, and how its threads take turns.

use super::{GpuRecipes, Position, Sweep};
use crate::analysis::contraction::Fit;
use crate::analysis::dimensions::diagonal;
use crate::cost::gpu::{BLOCK_THREADS, CHUNK_BYTES, MAX_CHUNK, MAX_SHORT_LOOP, MIN_CHUNK, WARP};
use crate::transform::{Attempt, Slab};
use crate::tree::{Dimension, Group, Tree, in_tile};
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Var};
use std::collections::BTreeSet;

impl GpuRecipes<'_> {
    pub(super) fn block(&self, group: &Group) -> Attempt<Tree> {
        Tree::open(group).distribute_fully()?.fill(|part| self.staged(part))
    }

    fn staged(&self, group: &Group) -> Attempt<Tree> {
        let tree = Tree::open(group);
        if group.depth() == 0 {
            return tree.in_source_order(self.scop);
        }
        if group.is_reduction(self.scop) {
            return tree.reassociate(self.scop, false);
        }
        let stage = |group: &Group| Ok(self.together(group, None)?.staged(Cond::FALSE));
        let long = self.long_counters(group)?;
        let [counter] = long[..] else {
            return if long.is_empty() { stage(group) } else { self.together(group, None) };
        };
        if let Some(Fit::Whole(contraction)) = group.as_contraction(self.scop)?
            && contraction.is_step(counter)
            && self.suits_register_tiles(group, &contraction)
            && self.is_tile(group, &contraction)?
        {
            return tree.pack(self.scop, None);
        }
        match group.forward_dim(self.scop, counter)? {
            Some(dim) => tree.tile(&dim, self.chunk(group, counter)?)?.fill(stage),
            None => self.together(group, None),
        }
    }

    pub(super) fn long_counters(&self, group: &Group) -> Result<Vec<Var>> {
        let (leader, mut long) = (&group.pieces[group.leader()], Vec::new());
        for &counter in &leader.free {
            long.extend(leader.span(&counter.into())?.is_none_or(|span| span > MAX_SHORT_LOOP).then_some(counter));
        }
        Ok(long)
    }

    /// How many iterations along the counter fit in shared memory.
    fn chunk(&self, group: &Group, counter: Var) -> Result<i64> {
        let leader = &group.pieces[group.leader()];
        let mut width = 1;
        for &other in leader.free.iter().filter(|&&other| other != counter) {
            width *= leader.span(&other.into())?.unwrap_or(1);
        }
        let mut streams = BTreeSet::new();
        for piece in &group.pieces {
            for (op, access) in self.scop.statements[piece.statement].body.accesses() {
                let varying = access.subscripts.iter().filter(|subscript| piece.varies(subscript)).count();
                streams.insert((access.array, op.ty.bytes() * if varying > 1 { width + 2 } else { 1 }));
            }
        }
        let fitting = CHUNK_BYTES / streams.iter().map(|stream| stream.1).sum::<i64>().max(1);
        Ok(1 << fitting.clamp(MIN_CHUNK, MAX_CHUNK).ilog2())
    }

    /// A tile of a wavefront. A loop that is not tiled may run through finished tiles for most of its length.
    pub(super) fn wave_tile(&self, tile: &Group, band: &[Dimension], slabs: &[Slab]) -> Attempt<Tree> {
        if !self.long_counters(tile)?.is_empty() {
            let parts = tile.split_at(slabs, &[])?;
            if parts.has_bulk(self.scop)? {
                return self.block(&parts);
            }
        }
        let mut partial = Set::none();
        for (position, piece) in tile.pieces.iter().enumerate().filter(|(_, piece)| piece.free.len() == band.len()) {
            let cells = band.iter().zip(slabs).map(|(dim, slab)| in_tile(&dim[position], slab.size, &slab.number));
            partial = partial.or(&Set::new(&Cond::all(cells)).minus(&piece.set).without_counters());
        }
        let full = Set::all().minus(&partial).simplified().piece_conds()?;
        let usual = if let [full] = &full[..]
            && tile.depth() == band.len()
        {
            full.clone()
        } else {
            Cond::FALSE
        };
        // Along the band's own members, the points of a diagonal have the simplest bounds.
        let sides: Vec<&Dimension> = band.iter().rev().skip(1).collect();
        let fronts = Tree::open(tile).iterate(&diagonal(band))?.fill(|front| {
            let is_free = sides.iter().try_fold(true, |all, side| Result::Ok(all && front.is_parallel(side)?))?;
            if is_free {
                self.on_threads(front, &sides)?.in_source_order(self.scop)
            } else {
                self.together(front, None)
            }
        })?;
        Ok(fronts.staged(usual))
    }

    fn sweep(&self, group: &Group, sweep: &Sweep) -> Attempt<Tree> {
        let tree = Tree::open(group).iterate(&sweep.dim)?;
        let position = tree.counters().pop().map(|var| (var, sweep.sign));
        tree.fill(|body| self.together(body, position))
    }

    /// Sequential loops that all threads run, around parallel loops that they share.
    pub(super) fn together(&self, group: &Group, position: Position) -> Attempt<Tree> {
        if group.components().len() > 1 {
            return Tree::open(group).distribute_fully()?.fill(|part| self.together(part, position));
        }
        let dims = self.parallel_dims(group)?;
        if dims.len() < 2 && dims.len() + 1 < group.depth() {
            if dims.is_empty()
                && let Some(parts) = self.split_at_position(group, position)?
            {
                return self.together(&parts, None);
            }
            if let Some(sweep) = self.best_sweep(group, dims.len())? {
                return self.sweep(group, &sweep);
            }
            if dims.is_empty() {
                let mut band = Vec::new();
                for &counter in &group.pieces[group.leader()].free {
                    band.extend(group.forward_dim(self.scop, counter)?);
                }
                let dim = diagonal(&band);
                if !dim.is_empty() && self.parallelism(&group.probe(&dim, 1)?.0)? > 0 {
                    return self.sweep(group, &Sweep { dim, sign: 1, parallelism: 1 });
                }
            }
        }
        self.on_threads(group, &Vec::from_iter(dims.iter().map(|(_, dim)| dim)))?.in_source_order(self.scop)
    }

    /// The block's threads share up to two parallel dimensions, with neighbours along the first.
    pub(super) fn on_threads(&self, group: &Group, dims: &[&Dimension]) -> Attempt<Tree> {
        let tree = Tree::open(&group.unordered());
        match *dims {
            [] => Ok(tree),
            [only] => tree.map_to_threads(only, 1, 1, BLOCK_THREADS),
            [across, down, ..] => {
                let span = group.pieces[group.leader()].span(&across[group.leader()])?;
                let count = (span.unwrap_or(WARP).clamp(1, WARP) as u64).next_power_of_two() as i64;
                tree.map_to_threads(down, 1, count, BLOCK_THREADS / count)?.map_to_threads(across, 1, 1, count)
            }
        }
    }
}
