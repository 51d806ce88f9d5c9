//! Groups with parallel loops: one goes innermost as vectors, and another to the threads.

use super::context::{Around, CpuRecipes};
use crate::analysis::strides::Strides;
use crate::cost::cpu::{JAMMED_ROWS, MAX_SHORT_ROW};
use crate::knobs::Knob;
use crate::transform::{Attempt, Refusal::DoesNotFit, fits, optional};
use crate::tree::{Dimension, Group, Piece, Tree, pick};
use polyopt_isl::{Result, Set};
use polyopt_model::{Binary, Index, Kind, Var};

const INTERCHANGED: &str = "loops interchanged";

impl CpuRecipes<'_> {
    pub(super) fn jammed_rows(&self) -> i64 {
        self.choose(Knob::JammedRows, JAMMED_ROWS)
    }

    pub(super) fn in_lanes(&self, group: &Group, parallel: &[(Var, Dimension)], around: Around) -> Attempt<Tree> {
        let jumps = |(counter, dim): &&(Var, Dimension)| {
            let strides = self.strides(group, dim);
            (!strides.suits_vectors(), strides.scattered, std::cmp::Reverse(*counter))
        };
        let (counter, lanes) = parallel.iter().min_by_key(jumps).ok_or(DoesNotFit)?;
        if let Some((outer, dim)) = parallel.iter().find(|(other, _)| other != counter) {
            return self
                .finish(around.spread(group, dim, 1)?.noting_if(outer > counter, INTERCHANGED), around.shared());
        }
        if !self.strides(group, lanes).suits_vectors() && parallel.len() < group.depth() {
            return self.recurrences(group, lanes, around);
        }
        let tree = Tree::open(group).noting_if(group.pieces[group.leader()].free.last() != Some(counter), INTERCHANGED);
        let tree = if around.has_threads { tree.parallelize_in_ranges(lanes)? } else { tree };
        tree.fill(|range| match optional(self.sums_in_registers(range, parallel, around))? {
            Some(tree) => Ok(tree),
            None => self.sink(range, lanes),
        })
    }

    /// Independent rows that each have a recurrence. Unless a row has vectors of its own, several advance together.
    fn recurrences(&self, group: &Group, rows: &Dimension, around: Around) -> Attempt<Tree> {
        let (row, _) = group.probe(rows, 1)?;
        if self.is_long_sum(&row)? || self.splits_into_vectors(&row)? {
            return self.finish(around.spread(group, rows, 1)?, around.shared().tiled());
        }
        let (count, leader) = (self.jammed_rows(), group.leader());
        let strips = match group.pieces[leader].span(&rows[leader])? {
            Some(span) if span <= count => Tree::open(group),
            _ => around.spread(group, rows, count)?,
        };
        strips.noting(format!("{count} rows jammed")).fill(|strip| self.sink(strip, rows))
    }

    /// A border is worth little code.
    pub(super) fn border(&self, group: &Group, _: &[(Var, Dimension)], _: Around) -> Attempt<Tree> {
        fits(group.pieces.iter().all(|piece| self.scop.borders.contains(&piece.statement)))?;
        Tree::open(group).in_source_order(self.scop)
    }

    pub(super) fn short_rows(&self, group: &Group, parallel: &[(Var, Dimension)], around: Around) -> Attempt<Tree> {
        let (_, outer) = parallel.first().ok_or(DoesNotFit)?;
        fits(
            !around.is_tiled && self.options.tile.is_empty() && group.depth() > 1 && self.has_only_short_rows(group)?,
        )?;
        around.spread(group, outer, 1)?.in_source_order(self.scop)
    }

    /// Whether the only loops along rows are too short for vectors. LLVM unrolls those, and vectorises around them.
    fn has_only_short_rows(&self, group: &Group) -> Result<bool> {
        let leader = &group.pieces[group.leader()];
        let domain = Set::new(&self.scop.statements[leader.statement].domain);
        let mut is_any_short = false;
        for &counter in leader.free.iter().filter(|&&counter| Strides::along(self.scop, leader, counter).scattered == 0)
        {
            if domain.span(&counter.into())?.is_none_or(|span| span > MAX_SHORT_ROW) {
                return Ok(false);
            }
            is_any_short = true;
        }
        Ok(is_any_short)
    }

    /// How many of the components are recurrences in one loop of the source that gain from staying together. Along
    /// rows they hide each other's latency, and slow operations are often ones that they share.
    pub(super) fn side_by_side(&self, group: &Group, components: &[Vec<usize>]) -> Result<usize> {
        let is_slow = |piece: &Piece| {
            let mut ops = self.scop.statements[piece.statement].body.ops.iter();
            ops.any(|op| matches!(op.kind, Kind::Binary(Binary::FDiv) | Kind::Libm { .. }))
        };
        let is_jammed = |part: &Group| -> Result<bool> {
            Ok(part.pieces.iter().all(|piece| piece.free.len() == 2 && !self.scop.borders.contains(&piece.statement))
                && part.source_dims(self.scop).len() == 2
                && !part.dependences.iter().any(|dependence| dependence.commutes)
                && matches!(&part.parallel_dims(self.scop)?[..], [(_, lanes)]
                    if lanes.iter().all(|lane| *lane == lanes[0])
                        && (!self.strides(part, lanes).suits_vectors() || part.pieces.iter().all(is_slow))))
        };
        let mut count = 1;
        while count < components.len() && is_jammed(&group.join(&components[..=count]))? {
            count += 1;
        }
        Ok(count)
    }

    /// Schedules a group with the parallel dimension `lanes` innermost.
    pub(super) fn sink(&self, group: &Group, lanes: &Dimension) -> Attempt<Tree> {
        let is_flat = |(piece, position): (&Piece, &Index)| piece.free.len() <= usize::from(piece.varies(position));
        let (tree, components) = (Tree::open(group), group.components());
        if group.pieces.iter().zip(lanes).all(is_flat) && group.has_one_range(lanes)? {
            return tree.vectorize(lanes)?.distribute_fully()?.in_source_order(self.scop);
        }
        if components.len() > self.side_by_side(group, &components)? {
            let parts = components.iter().map(|component| self.sink(&group.select(component), &pick(lanes, component)));
            return Ok(Tree::sequence(group, parts.collect::<Attempt<_>>()?));
        }
        match self.loop_around_lanes(group, lanes)? {
            Some(outer) => tree.iterate(&outer)?.fill(|body| match body.varies_along(&outer) {
                true => Tree::open(body).in_source_order(self.scop),
                false => self.sink(body, lanes),
            }),
            None => tree.in_source_order(self.scop),
        }
    }

    /// A forward dimension that fixes a counter which the lanes do not; the source's own if that will do.
    fn loop_around_lanes(&self, group: &Group, lanes: &Dimension) -> Result<Option<Dimension>> {
        let (leader, lane) = (&group.pieces[group.leader()], group.names.fresh());
        let narrows = |dim: &Dimension| {
            let mut pieces = group.pieces.iter().zip(lanes.iter().zip(dim));
            pieces.any(|(piece, (own, position))| piece.given(&own.equals(lane)).varies(position))
        };
        let moves_lanes = |dim: &Dimension| {
            let mut counters = leader.resolve(&lanes[group.leader()]).vars().into_iter();
            counters.any(|var| matches!(var, Var::Counter(_)) && leader.resolve(&dim[group.leader()]).uses(var))
        };
        if let Some(dim) = group.source_dims(self.scop).into_iter().find(|dim| !moves_lanes(dim) && narrows(dim))
            && group.is_forward(&dim)?
        {
            return Ok(Some(dim));
        }
        for &counter in &leader.free {
            if let Some(dim) = group.forward_dim(self.scop, counter)?.filter(narrows) {
                return Ok(Some(dim));
            }
        }
        Ok(None)
    }
}
