//! Groups without a parallel loop: picks the outer loop that leaves the best loops inside.

use super::{Around, Scheduler};
use crate::axes::Walk;
use crate::group::{Axis, Group, cut_at};
use crate::tree::{Role, Tree};
use polyopt_isl::Result;

impl Scheduler<'_> {
    /// One row and one column are often all that ties the rest together.
    pub(super) fn split_at_position(&self, group: &Group, around: Around) -> Result<Option<Tree>> {
        let Some((var, sign)) = around.position.filter(|_| !around.is_split) else { return Ok(None) };
        if !group.is_regular()? {
            return Ok(None);
        }
        let parts = cut_at(group, &[(var, sign, 1)])?;
        if parts.pieces.len() == group.pieces.len() || !self.has_vectors(&parts)? {
            return Ok(None);
        }
        self.gain("split at the outer loop's row and column");
        self.group(&parts, Around { is_split: true, ..around.tiled() }).map(Some)
    }

    pub(super) fn sequential(&self, group: &Group, around: Around) -> Result<Tree> {
        let source = group.source_axes(self.scop).into_iter().next();
        let source = match source {
            Some(axis) if group.is_forward(&axis)? => Some(self.rows_for_diagonals(group, &axis)?.unwrap_or(axis)),
            _ => None,
        };
        let Some(axis) = self.better_axis(group, source.as_ref())?.or(source) else {
            return Tree::in_source_order(self.scop, group, self.names);
        };
        // A loop's variable then equals a subscript, where the counter does.
        let leader = &axis[group.leader()];
        let named = leader.filter(|factors| factors.iter().any(|atom| atom.uses_counters()));
        let shift = leader - &named;
        let axis: Axis = axis.iter().map(|position| position - &shift).collect();
        let sign = named.terms().next().map_or(1, |term| term.0.signum());
        self.looped(group, &axis, 1, Role::Sequential, |body, var| {
            self.group(body, Around { position: Some((var, sign)), is_split: false, ..around })
        })
    }

    /// A table that the source fills by diagonals can often be filled row by row.
    fn rows_for_diagonals(&self, group: &Group, source: &Axis) -> Result<Option<Axis>> {
        let leader = &group.pieces[group.leader()];
        let across = leader.resolve(&source[group.leader()]);
        let crossed: Vec<_> = leader.free.iter().copied().filter(|&counter| across.uses(counter)).collect();
        let rows = crossed.iter().max_by_key(|&&counter| Walk::along(self.scop, leader, counter).scattered);
        rows.filter(|_| crossed.len() > 1).map_or(Ok(None), |&row| group.forward_axis(self.scop, row))
    }

    /// Whether the source's outer loop, with a cut at its position, leaves vectors inside it.
    pub(super) fn splits_into_vectors(&self, group: &Group) -> Result<bool> {
        let Some(axis) = group.source_axes(self.scop).into_iter().next().filter(|_| group.depth() > 1) else {
            return Ok(false);
        };
        let var = self.names.fresh();
        Ok(group.is_regular()? && self.has_vectors(&cut_at(&group.iteration(&axis, 1, var)?, &[(var, 1, 1)])?)?)
    }

    /// An outer loop that leaves vectors inside it, if the source's does not.
    fn better_axis(&self, group: &Group, source: Option<&Axis>) -> Result<Option<Axis>> {
        let leaves_vectors = |axis: &Axis| self.has_vectors(&group.iteration(axis, 1, self.names.fresh())?);
        if group.depth() < 2 || source.map(leaves_vectors).transpose()? == Some(true) {
            return Ok(None);
        }
        for &counter in &group.pieces[group.leader()].free {
            if let Some(axis) = group.forward_axis(self.scop, counter)?
                && leaves_vectors(&axis)?
            {
                self.gain("loops interchanged");
                return Ok(Some(axis));
            }
        }
        Ok(None)
    }

    /// Whether each of the deepest components has a parallel loop along rows.
    fn has_vectors(&self, group: &Group) -> Result<bool> {
        for part in group
            .components()
            .iter()
            .map(|component| group.select(component))
            .filter(|part| part.depth() == group.depth())
        {
            if !part.parallel_axes(self.scop)?.iter().any(|(_, axis)| Walk::of(self.scop, &part, axis).suits_vectors())
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A substitution: each row is a sum over finished rows, so a strip of rows can take those at once.
    pub(super) fn rows_in_strips(&self, group: &Group, around: Around) -> Result<Option<Tree>> {
        let leader = &group.pieces[group.leader()];
        let Some(axis) = group.forward_axis(self.scop, leader.free[0])? else { return Ok(None) };
        let sign = axis[group.leader()].coefficient(leader.free[0]);
        let rows = self.jammed_rows();
        let cut = |strip: &Group, var| cut_at(strip, &[(var, sign, rows)]);
        let probe = self.names.fresh();
        let parts = cut(&group.iteration(&axis, rows, probe)?, probe)?;
        for part in parts.components().iter().map(|component| parts.select(component)).filter(|part| part.depth() == 2)
        {
            let piece = &part.pieces[part.leader()];
            if !piece.is_short(piece.free[1])? && part.parallel_axes(self.scop)?.is_empty() {
                return Ok(None);
            }
        }
        let inside = around.tiled().shared();
        self.looped(group, &axis, rows, Role::Sequential, |strip, var| self.group(&cut(strip, var)?, inside)).map(Some)
    }
}
