//! Loops that update fixed elements run inside the lanes, so that those elements stay in registers.

use super::{Around, Scheduler};
use crate::group::{Axis, Group};
use crate::piece::Piece;
use crate::tree::{Role, Tree};
use polyopt_isl::Result;
use polyopt_model::{Index, Var};

impl Scheduler<'_> {
    /// `axes` are the group's parallel axes, of which only the lanes are left.
    pub(super) fn sums_in_registers(
        &self,
        group: &Group,
        axes: &[(Var, Axis)],
        around: Around,
    ) -> Result<Option<Tree>> {
        let [(counter, lanes)] = axes else { return Ok(None) };
        let mut pieces = group.pieces.iter().zip(lanes);
        if !self.keeps_sums(group, axes, around.tiled())
            || !pieces.try_fold(true, |all, (piece, lane)| Result::Ok(all && piece.is_even_along(lane)?))?
            || !self.have_one_range(group, lanes)?
        {
            return Ok(None);
        }
        let in_lanes = |group: &Group| {
            self.gain("sums in registers");
            self.looped(group, lanes, 1, Role::Vector, |lane, _| Tree::in_source_order(self.scop, lane, self.names))
        };
        if self.keeps_sums(group, axes, around) {
            return in_lanes(group).map(Some);
        }
        // A matrix that comes from memory is read a few whole rows at a time.
        let rows = group.pieces[group.leader()].free.iter().find(|other| *other != counter);
        let Some(rows) = rows.map_or(Ok(None), |&rows| group.forward_axis(self.scop, rows))? else { return Ok(None) };
        self.looped(group, &rows, self.jammed_rows(), Role::Sequential, |strip, _| in_lanes(strip)).map(Some)
    }

    /// Whether the loops that are not parallel update fixed elements from data that stays in the cache.
    pub(super) fn keeps_sums(&self, group: &Group, axes: &[(Var, Axis)], around: Around) -> bool {
        let counters = |index: &Index| index.vars().iter().filter(|var| matches!(var, Var::Counter(_))).count();
        let is_kept = |(position, piece): (usize, &Piece)| {
            let is_parallel = |var: Var| axes.iter().any(|(_, axis)| piece.resolve(&axis[position]).uses(var));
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
        (1..group.depth()).contains(&axes.len()) && group.pieces.iter().enumerate().all(is_kept)
    }
}
