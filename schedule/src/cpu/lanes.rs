//! Groups with parallel loops: one goes innermost as vectors, and another to the threads.

use super::{Around, Scheduler};
use crate::Knob;
use crate::axes::Walk;
use crate::group::{Axis, Group, pick};
use crate::piece::Piece;
use crate::tree::{Role, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Binary, Index, Kind, Var};

/// The rows whose recurrences run side by side, to hide the latency of each.
const JAM_ROWS: i64 = 8;
const MAX_SHORT_ROW: i64 = 8;

impl Scheduler<'_> {
    pub(super) fn jammed_rows(&self) -> i64 {
        self.options.choices.choose(Knob::JammedRows, JAM_ROWS)
    }

    pub(super) fn parallel(&self, group: &Group, axes: &[(Var, Axis)], around: Around) -> Result<Tree> {
        let leader = &group.pieces[group.leader()];
        let walk = |axis: &Axis| Walk::of(self.scop, group, axis);
        let cost = |(counter, axis): &&(Var, Axis)| {
            (!walk(axis).suits_vectors(), walk(axis).scattered, std::cmp::Reverse(*counter))
        };
        let Some((counter, lanes)) = axes.iter().min_by_key(cost) else { return self.sequential(group, around) };
        let has_recurrence = axes.len() < group.depth();
        let jams = !walk(lanes).suits_vectors() && has_recurrence;

        if let Some((outer, axis)) = axes.iter().find(|(other, _)| other != counter) {
            if outer > counter {
                self.gain("loops interchanged");
            }
            return self.spread(group, axis, 1, around, |body, around| self.group(body, around));
        }
        let row = || group.iteration(lanes, 1, self.names.fresh());
        if jams && (self.is_long_sum(&row()?)? || self.splits_into_vectors(&row()?)?) {
            return self.spread(group, lanes, 1, around, |row, around| self.group(row, around.tiled()));
        }
        if jams {
            let rows = self.jammed_rows();
            self.gain(format!("{rows} rows jammed"));
            return match leader.span(&lanes[group.leader()])? {
                Some(span) if span <= rows => self.sink(group, lanes),
                _ => self.spread(group, lanes, rows, around, |strip, _| self.sink(strip, lanes)),
            };
        }
        if leader.free.last() != Some(counter) {
            self.gain("loops interchanged");
        }
        let in_range = |range: &Group| match self.sums_in_registers(range, axes, around)? {
            Some(tree) => Ok(tree),
            None => self.sink(range, lanes),
        };
        if around.has_threads { self.ranges(group, lanes, in_range) } else { in_range(group) }
    }

    /// Whether the only loops along rows are too short for vectors. LLVM unrolls those, and vectorises around them.
    pub(super) fn has_only_short_rows(&self, group: &Group) -> Result<bool> {
        let leader = &group.pieces[group.leader()];
        let domain = Set::new(&self.scop.statements[leader.statement].domain);
        let mut is_any_short = false;
        for &counter in leader.free.iter().filter(|&&counter| Walk::along(self.scop, leader, counter).scattered == 0) {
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
            Ok(part.pieces.iter().all(|piece| piece.free.len() == 2)
                && part.source_axes(self.scop).len() == 2
                && !part.dependences.iter().any(|dependence| dependence.commutes)
                && matches!(&part.parallel_axes(self.scop)?[..], [(_, lanes)]
                    if lanes.iter().all(|lane| *lane == lanes[0])
                        && (!Walk::of(self.scop, part, lanes).suits_vectors() || part.pieces.iter().all(is_slow))))
        };
        let mut count = 1;
        while count < components.len() && is_jammed(&group.join(&components[..=count]))? {
            count += 1;
        }
        Ok(count)
    }

    /// Schedules a group with the parallel axis `lanes` innermost.
    pub(super) fn sink(&self, group: &Group, lanes: &Axis) -> Result<Tree> {
        let is_flat = |piece: &Piece, position: &Index| piece.free.len() <= usize::from(piece.varies(position));
        let components = group.components();
        if group.pieces.iter().zip(lanes).all(|(piece, position)| is_flat(piece, position))
            && self.have_one_range(group, lanes)?
        {
            let in_order = |body: &Group, _| {
                let parts = body
                    .components()
                    .into_iter()
                    .map(|component| Tree::in_source_order(self.scop, &body.select(&component), self.names));
                Ok(Tree::sequence(body, parts.collect::<Result<_>>()?))
            };
            return self.looped(group, lanes, 1, Role::Vector, in_order);
        }
        if components.len() > self.side_by_side(group, &components)? {
            let parts = components.iter().map(|component| self.sink(&group.select(component), &pick(lanes, component)));
            return Ok(Tree::sequence(group, parts.collect::<Result<_>>()?));
        }
        // An outer loop is of use if it fixes a counter that the lanes do not.
        let narrows = |axis: &Axis| {
            let mut pieces = group.pieces.iter().zip(lanes.iter().zip(axis));
            pieces.any(|(piece, (lane, position))| piece.given(&lane.equals(self.names.fresh())).varies(position))
        };
        let keeps_lanes = |axis: &Axis| {
            let leader = group.leader();
            !group.pieces[leader]
                .resolve(&lanes[leader])
                .vars()
                .iter()
                .any(|&var| matches!(var, Var::Counter(_)) && group.pieces[leader].resolve(&axis[leader]).uses(var))
        };
        let mut candidates = group.source_axes(self.scop);
        candidates.retain(keeps_lanes);
        for axis in candidates.iter().filter(|axis| narrows(axis)).take(1) {
            if group.is_forward(axis)? {
                return self.looped(group, axis, 1, Role::Sequential, |body, _| self.sink(body, lanes));
            }
        }
        for &counter in &group.pieces[group.leader()].free {
            if let Some(axis) = group.forward_axis(self.scop, counter)?.filter(narrows) {
                return self.looped(group, &axis, 1, Role::Sequential, |body, _| self.sink(body, lanes));
            }
        }
        Tree::in_source_order(self.scop, group, self.names)
    }

    /// Whether all pieces cover the same lanes, so that one loop needs no test inside.
    pub(super) fn have_one_range(&self, group: &Group, lanes: &Axis) -> Result<bool> {
        let lane = self.names.fresh();
        let mut ranges = group
            .pieces
            .iter()
            .zip(lanes)
            .map(|(piece, position)| piece.set.given(&position.equals(lane)).without_counters());
        let Some(first) = ranges.next() else { return Ok(true) };
        ranges.try_fold(true, |all, range| Ok(all && range.equals(&first)?))
    }
}
