//! A sum whose order is free: each thread of a block takes some of its terms, and a tree joins their results.

use super::Block;
use crate::lower::bounds::{VALUE, bounds, values_of};
use crate::lower::{Lowering, malformed};
use crate::piece::Piece;
use crate::prepare::reductions::reorderable;
use polyopt_isl::{Result, Set};
use polyopt_model::{Address, Buffer, Computation, Index, Kind, Node};

impl Lowering<'_> {
    pub(super) fn block_reduction(&mut self, piece: &Piece, context: &Set) -> Result<Node> {
        let Block { thread, threads, .. } = self.block()?;
        let body = &self.scop.statements[piece.statement].body;
        let (Some(reduction), &[counter]) = (reorderable(body), &piece.free[..]) else {
            return Err(malformed("a reduction that is none"));
        };
        let (ty, (neutral, operator)) = (reduction.operator.1, reduction.algebra());
        let own =
            Address { buffer: self.add_buffer(Buffer::Stack { name: "partial".into(), bytes: 8 }), offset: 0.into() };
        let buffer = self.shared_buffer("partials".into(), threads * ty.bytes(), &mut 0);
        let slot = |number: Index| Address { buffer, offset: number * ty.bytes() };
        let join = |into: Address, other: Address| {
            let mut body = Computation::default();
            let values = [into.clone(), other].map(|place| body.add(Kind::Load(place), ty, &[]));
            let joined = body.add(operator.clone(), ty, &values);
            body.add(Kind::Store(into), ty, &[joined]);
            Node::Run(body, None)
        };

        let var = self.names.fresh();
        let range = bounds(&values_of(&piece.set, &counter.into()), VALUE, context)?;
        let term = piece.given(&Index::from(counter).equals(var));
        let mut update = self.computation(&term)?;
        let target = update.ops[reduction.store].place().cloned().ok_or_else(|| malformed("a sum without a place"))?;
        update.ops[reduction.load].kind = Kind::Load(own.clone());
        update.ops[reduction.store].kind = Kind::Store(own.clone());
        let inside = context.and(&range.known.renamed(|other| if other == VALUE { var } else { other }));
        let exists = term.set.without_counters().simplified().gist(&inside).to_cond()?;

        let mut start = Computation::default();
        let value = start.add(Kind::Constant(neutral), ty, &[]);
        start.add(Kind::Store(own.clone()), ty, &[value]);
        let mut nodes = vec![
            Node::Run(start, None),
            Node::repeat(var, range.first + thread, range.last, threads, Node::Run(update, None).only_if(exists)),
            Node::Run(Computation::copy(own, slot(thread.into()), ty), None),
            Node::Barrier,
        ];
        for half in (0..threads.ilog2()).rev().map(|level| 1 << level) {
            let pair = join(slot(thread.into()), slot(Index::from(thread) + half));
            nodes.extend([pair.only_if(Index::from(thread).is_lt(half)), Node::Barrier]);
        }
        nodes.extend([Node::Single(Box::new(join(target, slot(0.into())))), Node::Barrier]);
        Ok(Node::Block(nodes).only_if(piece.set.without_counters().simplified().gist(context).to_cond()?))
    }
}
