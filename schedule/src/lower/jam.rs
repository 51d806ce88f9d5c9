//! Several rows in one vector loop, so that a vector that is loaded for one serves its neighbours.

use super::Lowering;
use super::loops::union;
use crate::analysis::bounds::{Bounds, bounds};
use crate::tree::{Role, Shape, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Address, Index, LoopKind, Node, Var};

impl Lowering<'_> {
    /// `None` unless all rows have the same columns. `inside` holds in each.
    pub(super) fn jammed_rows(
        &mut self,
        row: Var,
        count: i64,
        rows: &Bounds,
        body: &Tree,
        inside: &Set,
    ) -> Result<Option<Node>> {
        let Shape::Loop { var: column, role: Role::Vector, body, .. } = &body.shape else { return Ok(None) };
        let columns = bounds(&union(body), *column, inside)?;
        let one = self.alone(body, &inside.and(&columns.known))?;
        let is_even = !(columns.first.uses(row) || columns.last.uses(row) || columns.exists.uses(row));
        let Some(runs) = one.straight_runs().filter(|_| is_even && !self.is_rare) else { return Ok(None) };
        let copies = (0..count).flat_map(|down| runs.iter().map(move |run| (down, run))).map(|(down, run)| {
            let below = |index: &Index| index.with(row, &(Index::from(row) + down));
            Node::Run(run.map(|address| Address { offset: below(&address.offset), ..*address }, below), None)
        });
        let several = self.vector_loop(*column, &columns, Node::Block(copies.collect()), true);
        let (single, rest) = (self.vector_loop(*column, &columns, one, false), self.names.fresh());
        let nodes = vec![
            Node::Let(rest, rows.count().at_least(0).floor_div(count) * count + &rows.first),
            Node::repeat_as(LoopKind::Unrolled(1), row, rows.first.clone(), Index::from(rest) - 1, count, several),
            Node::repeat_as(LoopKind::Unrolled(1), row, rest.into(), rows.last.clone(), 1, single),
        ];
        Ok(Some(Node::Block(nodes).only_if(columns.exists)))
    }
}
