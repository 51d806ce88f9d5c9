//! Loops that update fixed elements, which can stay in registers.

use super::context::{Around, CpuRecipes};
use super::only;
use crate::analysis::strides::Strides;
use crate::cost::cpu::LONG_SUM;
use crate::transform::{Attempt, Refusal::DoesNotFit, fits};
use crate::tree::{Dimension, Group, Piece, Tree};
use polyopt_isl::Result;
use polyopt_model::{Index, Var};

impl CpuRecipes<'_> {
    pub(super) fn partial_sums(&self, group: &Group, _: &[(Var, Dimension)], around: Around) -> Attempt<Tree> {
        fits(self.is_long_sum(group)?)?;
        Tree::open(group).noting("reductions in parts").reassociate(self.scop, around.has_threads)
    }

    /// Whether the group is one reduction in any order, along rows that are long enough for several vectors.
    pub(super) fn is_long_sum(&self, group: &Group) -> Result<bool> {
        let piece = &group.pieces[0];
        let mut along_rows =
            piece.free.iter().filter(|&&counter| Strides::along(self.scop, piece, counter).scattered == 0);
        let is_long = |&counter: &Var| Result::Ok(piece.span(&counter.into())?.is_none_or(|span| span >= LONG_SUM));
        Ok(group.is_reduction(self.scop)
            && along_rows.try_fold(false, |found, counter| Result::Ok(found || is_long(counter)?))?)
    }

    /// The loops that are not parallel run inside the lanes, which are the one parallel dimension that is left.
    pub(super) fn sums_in_registers(
        &self,
        group: &Group,
        parallel: &[(Var, Dimension)],
        around: Around,
    ) -> Attempt<Tree> {
        let (counter, lanes) = only(parallel)?;
        fits(self.keeps_sums(group, parallel, around.tiled()))?;
        for (piece, lane) in group.pieces.iter().zip(lanes) {
            fits(piece.is_even_along(lane)?)?;
        }
        fits(group.has_one_range(lanes)?)?;
        let mut tree = Tree::open(group).noting("sums in registers");
        if !self.keeps_sums(group, parallel, around) {
            // A matrix that comes from memory is read a few whole rows at a time.
            let rows = group.pieces[group.leader()].free.iter().find(|other| *other != counter).ok_or(DoesNotFit)?;
            tree = tree.tile(&group.forward_dim(self.scop, *rows)?.ok_or(DoesNotFit)?, self.jammed_rows())?;
        }
        tree.vectorize(lanes)?.in_source_order(self.scop)
    }

    /// Whether the loops that are not parallel update fixed elements from data that stays in the cache.
    pub(super) fn keeps_sums(&self, group: &Group, dims: &[(Var, Dimension)], around: Around) -> bool {
        let counters = |index: &Index| index.vars().iter().filter(|var| matches!(var, Var::Counter(_))).count();
        let is_kept = |(position, piece): (usize, &Piece)| {
            let is_parallel = |var: Var| dims.iter().any(|(_, dim)| piece.resolve(&dim[position]).uses(var));
            let moves = |subscript: &Index, in_parallel: bool| {
                piece.free.iter().any(|&var| is_parallel(var) == in_parallel && piece.resolve(subscript).uses(var))
            };
            self.scop.statements[piece.statement].body.accesses().all(|(op, access)| {
                let moving = |in_parallel| access.subscripts.iter().any(|subscript| moves(subscript, in_parallel));
                // A narrow strip would take only a few lines from each page of such a matrix.
                let has_new_rows =
                    access.subscripts.iter().rev().skip(1).any(|row| moves(row, false) && counters(row) == 1);
                if op.is_store() { !moving(false) } else { around.is_tiled || !(has_new_rows && moving(true)) }
            })
        };
        (1..group.depth()).contains(&dims.len()) && group.pieces.iter().enumerate().all(is_kept)
    }
}
