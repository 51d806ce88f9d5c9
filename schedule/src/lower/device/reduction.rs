//! A sum whose order is free: each thread of a block takes some of its terms, and a tree joins their results.

use super::Block;
use crate::lower::Lowering;
use crate::lower::reduction::Terms;
use crate::tree::Piece;
use polyopt_isl::{Result, Set};
use polyopt_model::{Address, Buffer, Index, Node};

impl Lowering<'_> {
    pub(super) fn block_reduction(&mut self, piece: &Piece, context: &Set) -> Result<Node> {
        let (Block { thread, threads, .. }, partials) = (self.block()?, self.partials(piece)?);

        let buffer = self.add_buffer(Buffer::Stack { name: "partial".into(), bytes: partials.bytes() });
        let own = Address { buffer, offset: 0.into() };
        let buffer = self.shared_buffer("partials".into(), threads * partials.bytes(), &mut 0);
        let slot = |number: Index| Address { buffer, offset: number * partials.bytes() };

        let in_turn = |Terms { var, first, last, exists, update }| {
            let update = Node::Run(partials.take(update, own.clone()), None).only_if(exists);
            Node::repeat(var, first + thread, last, threads, update)
        };
        let mut nodes = vec![
            Node::Run(partials.clear(own.clone()), None),
            self.terms(piece, &self.in_memory_order(piece), context, &in_turn)?,
            partials.copy(own, slot(thread.into())),
            Node::Barrier,
        ];
        for half in (0..threads.ilog2()).rev().map(|level| 1 << level) {
            let pair = partials.join(slot(thread.into()), slot(Index::from(thread) + half));
            nodes.extend([pair.only_if(Index::from(thread).is_lt(half)), Node::Barrier]);
        }
        nodes.extend([Node::Single(Box::new(partials.join(partials.target.clone(), slot(0.into())))), Node::Barrier]);
        Ok(Node::Block(nodes).only_if(piece.set.without_counters().simplified().gist(context).to_cond()?))
    }
}
