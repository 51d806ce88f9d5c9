//! Schedules the work of one block: what it stages in shared memory, and how its threads take turns.

use super::{BLOCK_THREADS, Mapper, Position, Sweep, WARP, diagonal};
use crate::contraction::Fit;
use crate::group::{Axis, Group, cut_at_tiles, in_tile};
use crate::tree::{Role, Shape, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Index, Var};
use std::collections::BTreeSet;

/// What one chunk of a long loop should stage, and the most iterations that it takes.
const CHUNK_BYTES: i64 = 40 << 10;
const MAX_CHUNK: i64 = 1024;
const MIN_CHUNK: i64 = 16;
/// Loops up to this length are staged whole.
const MAX_SHORT_LOOP: i64 = 256;

impl Mapper<'_> {
    pub(super) fn block(&self, group: &Group) -> Result<Tree> {
        let parts = group.components().into_iter().map(|component| self.staged(&group.select(&component)));
        Ok(Tree::sequence(group, parts.collect::<Result<_>>()?))
    }

    fn staged(&self, group: &Group) -> Result<Tree> {
        if group.depth() == 0 {
            return self.in_one_thread(group);
        }
        if group.is_reduction(self.scop) {
            return Ok(Tree::new(group, Shape::Reduction { is_shared: false }));
        }
        let stage = |group: &Group| {
            Ok(Tree::new(group, Shape::Staged { body: Box::new(self.together(group, None)?), usual: Cond::FALSE }))
        };
        let long = self.long_counters(group)?;
        let [counter] = long[..] else {
            return if long.is_empty() { stage(group) } else { self.together(group, None) };
        };
        if let Some(Fit::Whole(contraction)) = group.as_contraction(self.scop)?
            && contraction.is_step(counter)
            && self.has_few_operands(group, &contraction)
        {
            return Ok(Tree::new(group, Shape::Contraction(contraction)));
        }
        match group.forward_axis(self.scop, counter)? {
            Some(axis) => {
                let size = self.chunk(group, counter)?;
                Tree::looped(group, self.names, &axis, size, Role::Sequential, |chunk, _| stage(chunk))
            }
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
    pub(super) fn wave_tile(&self, tile: &Group, band: &[Axis], numbers: &[Index], sizes: &[i64]) -> Result<Tree> {
        let leader = tile.leader();
        if !self.long_counters(tile)?.is_empty() {
            let direction = |axis: &Axis| {
                axis[leader].terms().find(|(_, factors)| !factors.is_empty()).map_or(1, |term| term.0.signum())
            };
            let ranges: Vec<_> = (0..band.len()).map(|m| (numbers[m].clone(), direction(&band[m]), sizes[m])).collect();
            let parts = cut_at_tiles(tile, &ranges, &[])?;
            if parts.has_bulk(self.scop)? {
                return self.block(&parts);
            }
        }
        let mut partial = Set::none();
        for (position, piece) in tile.pieces.iter().enumerate().filter(|(_, piece)| piece.free.len() == band.len()) {
            let cells = (0..band.len()).map(|member| in_tile(&band[member][position], sizes[member], &numbers[member]));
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
        let sides: Vec<&Axis> = band.iter().rev().skip(1).collect();
        let body = Tree::looped(tile, self.names, &diagonal(band), 1, Role::Sequential, |front, _| {
            let is_free = sides.iter().try_fold(true, |all, side| Result::Ok(all && front.is_parallel(side)?))?;
            if is_free { self.on_threads(front, &sides) } else { self.together(front, None) }
        })?;
        Ok(Tree::new(tile, Shape::Staged { body: Box::new(body), usual }))
    }
    fn sweep(&self, group: &Group, sweep: &Sweep) -> Result<Tree> {
        let inner = |body: &Group, var| self.together(body, Some((var, sweep.sign)));
        Tree::looped(group, self.names, &sweep.axis, 1, Role::Sequential, inner)
    }

    /// Sequential loops that all threads run, around parallel loops that they share.
    pub(super) fn together(&self, group: &Group, position: Position) -> Result<Tree> {
        let components = group.components();
        if components.len() > 1 {
            let parts = components.iter().map(|component| self.together(&group.select(component), position));
            return Ok(Tree::sequence(group, parts.collect::<Result<_>>()?));
        }
        let axes = self.parallel_axes(group)?;
        if axes.len() < 2 && axes.len() + 1 < group.depth() {
            if axes.is_empty()
                && let Some(parts) = self.cut(group, position)?
            {
                return self.together(&parts, None);
            }
            if let Some(sweep) = self.best_sweep(group, axes.len())? {
                return self.sweep(group, &sweep);
            }
            if axes.is_empty() {
                let mut band = Vec::new();
                for &counter in &group.pieces[group.leader()].free {
                    band.extend(group.forward_axis(self.scop, counter)?);
                }
                let axis = diagonal(&band);
                if !axis.is_empty() && self.parallelism(&group.iteration(&axis, 1, self.names.fresh())?)? > 0 {
                    return self.sweep(group, &Sweep { axis, sign: 1, parallelism: 1 });
                }
            }
        }
        self.on_threads(group, &axes.iter().map(|(_, axis)| axis).collect::<Vec<_>>())
    }

    fn on_threads(&self, group: &Group, axes: &[&Axis]) -> Result<Tree> {
        self.share_among_threads(group, axes, &|point| self.in_one_thread(point))
    }

    /// The block's threads share up to two parallel axes, with neighbours along the first.
    pub(super) fn share_among_threads(
        &self,
        group: &Group,
        axes: &[&Axis],
        point: &dyn Fn(&Group) -> Result<Tree>,
    ) -> Result<Tree> {
        let loops = match *axes {
            [] => Vec::new(),
            [only] => vec![(only, 1, Role::Threads { stride: 1, count: BLOCK_THREADS })],
            [across, down, ..] => {
                let span = group.pieces[group.leader()].span(&across[group.leader()])?;
                let count = (span.unwrap_or(WARP).clamp(1, WARP) as u64).next_power_of_two() as i64;
                let rows = Role::Threads { stride: count, count: BLOCK_THREADS / count };
                vec![(across, 1, Role::Threads { stride: 1, count }), (down, 1, rows)]
            }
        };
        self.nest(&Group::unordered(group.pieces.clone()), &loops, point)
    }
}
