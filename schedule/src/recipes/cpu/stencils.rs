//! Statements that read their neighbours in the rows above and below.

use super::context::{Around, CpuRecipes};
use crate::cost::cpu::{MAX_JAMMED_OPS, MAX_JAMMED_POINTERS, MAX_SHARE_OF_ROWS, STENCIL_ROWS};
use crate::transform::{Attempt, Refusal::DoesNotFit, fits};
use crate::tree::{Dimension, Group, Piece, Tree};
use polyopt_model::{Access, Index, Storage, Var};
use std::collections::BTreeSet;

impl CpuRecipes<'_> {
    pub(super) fn stencil(&self, group: &Group, parallel: &[(Var, Dimension)], around: Around) -> Attempt<Tree> {
        let ([piece], [(_, rows), (_, columns)]) = (&group.pieces[..], parallel) else { return Err(DoesNotFit) };
        fits(group.depth() == 2 && self.strides(group, columns).scattered == 0)?;
        let (count, _) = self.rows_at_a_time(piece).ok_or(DoesNotFit)?;
        let tree = if around.has_threads { Tree::open(group).parallelize(rows, count)? } else { Tree::open(group) };
        let tree = tree.noting(format!("{count} rows at a time")).unroll_and_jam(rows, count)?;
        tree.vectorize(columns)?.in_source_order(self.scop)
    }

    /// How many iterations of a piece's last loop but one should share their loads, if any, and the rows that they load.
    pub(super) fn rows_at_a_time(&self, piece: &Piece) -> Option<(i64, usize)> {
        let (body, &[.., row, column]) = (&self.scop.statements[piece.statement].body, &piece.free[..]) else {
            return None;
        };
        let loaded = |count: i64| {
            let loads = body
                .loads()
                .map(|(_, access)| access.map(&|index| piece.resolve(index)))
                .filter(|own| own.uses(column));
            let copies = loads.flat_map(|access| (0..count).map(move |down| (access.clone(), down)));
            let in_row = |index: &Index| if index.uses(column) { index - index.constant_term() } else { index.clone() };
            BTreeSet::from_iter(
                copies.map(|(own, down)| own.map(&|index| in_row(&index.with(row, &(Index::from(row) + down))))),
            )
        };
        let needs_pointer = |access: &&Access| match &self.scop.arrays[access.array].storage {
            Storage::Memory { strides, .. } => strides.iter().any(|stride| stride.as_constant().is_none()),
            Storage::Temporary => true,
        };
        let is_plain = body.ops.iter().all(|op| op.data_argument().is_none() && !body.is_risky(op));
        let has_rows = body.stores().all(|(_, to)| to.map(&|index| piece.resolve(index)).uses(row));
        let is_in_place =
            body.stores().any(|(_, to)| body.loads().any(|(_, from)| from.array == to.array && from != to));
        [STENCIL_ROWS, STENCIL_ROWS / 2].into_iter().filter(|_| is_plain && has_rows && !is_in_place).find_map(
            |count| {
                let rows = loaded(count);
                let pays = (1.0..=MAX_SHARE_OF_ROWS * (count * loaded(1).len() as i64) as f64)
                    .contains(&(rows.len() as f64))
                    && rows.iter().filter(needs_pointer).count() <= MAX_JAMMED_POINTERS
                    && count * body.ops.len() as i64 <= MAX_JAMMED_OPS;
                pays.then_some((count, rows.len()))
            },
        )
    }
}
