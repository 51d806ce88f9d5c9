//! Groups without a parallel loop: picks the outer loop that leaves the best loops inside.

use super::context::{Around, CpuRecipes};
use crate::analysis::strides::Strides;
use crate::transform::{Attempt, Refusal::DoesNotFit, Slab, fits};
use crate::tree::{Dimension, Group, Tree};
use polyopt_isl::Result;
use polyopt_model::Var;

impl CpuRecipes<'_> {
    /// One row and one column are often all that ties the rest together.
    pub(super) fn split_at_position(
        &self,
        group: &Group,
        parallel: &[(Var, Dimension)],
        around: Around,
    ) -> Attempt<Tree> {
        let (var, sign) = around.position.ok_or(DoesNotFit)?;
        fits(!parallel.iter().any(|(_, dim)| self.strides(group, dim).suits_vectors()) && group.is_regular()?)?;
        let parts = group.split_at(&[Slab::new(var, sign, 1)], &[])?;
        fits(parts.pieces.len() > group.pieces.len() && self.has_vectors(&parts)?)?;
        Ok(self
            .group(&parts, Around { position: None, ..around.tiled() })?
            .noting("split at the outer loop's row and column"))
    }

    pub(super) fn sequential(&self, group: &Group, parallel: &[(Var, Dimension)], around: Around) -> Attempt<Tree> {
        fits(parallel.is_empty())?;
        let source = match group.source_dims(self.scop).into_iter().next() {
            Some(dim) if group.is_forward(&dim)? => Some(self.rows_for_diagonals(group, &dim)?.unwrap_or(dim)),
            _ => None,
        };
        let better = self.better_dim(group, source.as_ref())?;
        let tree = Tree::open(group).noting_if(better.is_some(), "loops interchanged");
        let Some(dim) = better.or(source) else { return tree.in_source_order(self.scop) };
        // The loop's variable then equals a subscript, where the counter does.
        let shift = dim[group.leader()].filter(|factors| !factors.iter().any(|atom| atom.uses_counters()));
        let dim: Dimension = dim.iter().map(|position| position - &shift).collect();
        let tree = tree.iterate(&dim)?;
        let position = tree.counters().pop().map(|var| (var, group.direction(&dim)));
        self.finish(tree, Around { position, ..around })
    }

    /// A table that the source fills by diagonals can often be filled row by row.
    fn rows_for_diagonals(&self, group: &Group, source: &Dimension) -> Result<Option<Dimension>> {
        let leader = &group.pieces[group.leader()];
        let across = leader.resolve(&source[group.leader()]);
        let crossed: Vec<_> = leader.free.iter().copied().filter(|&counter| across.uses(counter)).collect();
        let rows = crossed.iter().max_by_key(|&&counter| Strides::along(self.scop, leader, counter).scattered);
        rows.filter(|_| crossed.len() > 1).map_or(Ok(None), |&row| group.forward_dim(self.scop, row))
    }

    /// Whether the source's outer loop, with a split at its position, leaves vectors inside it.
    pub(super) fn splits_into_vectors(&self, group: &Group) -> Result<bool> {
        let Some(dim) = group.source_dims(self.scop).into_iter().next().filter(|_| group.depth() > 1) else {
            return Ok(false);
        };
        if !group.is_regular()? {
            return Ok(false);
        }
        let (iteration, var) = group.probe(&dim, 1)?;
        self.has_vectors(&iteration.split_at(&[Slab::new(var, 1, 1)], &[])?)
    }

    /// An outer loop that leaves vectors inside it, if the source's does not.
    fn better_dim(&self, group: &Group, source: Option<&Dimension>) -> Result<Option<Dimension>> {
        let leaves_vectors = |dim: &Dimension| self.has_vectors(&group.probe(dim, 1)?.0);
        if group.depth() < 2 || source.map(leaves_vectors).transpose()? == Some(true) {
            return Ok(None);
        }
        for &counter in &group.pieces[group.leader()].free {
            if let Some(dim) = group.forward_dim(self.scop, counter)?
                && leaves_vectors(&dim)?
            {
                return Ok(Some(dim));
            }
        }
        Ok(None)
    }

    /// Whether each of the deepest components has a parallel loop along rows.
    fn has_vectors(&self, group: &Group) -> Result<bool> {
        for part in group.parts().iter().filter(|part| part.depth() == group.depth()) {
            if !part.parallel_dims(self.scop)?.iter().any(|(_, dim)| self.strides(part, dim).suits_vectors()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A substitution: each row is a sum over finished rows, so a strip of rows can take those at once.
    pub(super) fn rows_in_strips(&self, group: &Group, around: Around) -> Attempt<Tree> {
        let dim = group.forward_dim(self.scop, group.pieces[group.leader()].free[0])?.ok_or(DoesNotFit)?;
        let rows = self.jammed_rows();
        let strips = Tree::open(group).tile(&dim, rows)?.split_at_iteration(group.direction(&dim), rows, &[])?;
        strips.fill(|parts| {
            for part in parts.parts().iter().filter(|part| part.depth() == 2) {
                let piece = &part.pieces[part.leader()];
                fits(piece.is_short(piece.free[1])? || !part.parallel_dims(self.scop)?.is_empty())?;
            }
            self.group(parts, around.tiled().shared())
        })
    }
}
