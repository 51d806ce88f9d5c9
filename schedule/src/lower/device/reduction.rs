//! A sum whose order is free: each thread of a block takes some of its terms, and a tree joins their results.

use super::Block;
use crate::analysis::bounds::{VALUE, bounds, values_of};
use crate::cost::gpu::SUM_BLOCKS;
use crate::lower::reduction::{Partials, Terms};
use crate::lower::{Lowering, malformed};
use crate::tree::Piece;
use polyopt_isl::{Result, Set};
use polyopt_model::{Address, Buffer, Index, Node, Sharing};

impl Lowering<'_> {
    pub(super) fn block_reduction(&mut self, piece: &Piece, context: &Set) -> Result<Node> {
        let partials = self.partials(piece)?;
        let sum = self.sum_in_block(
            &partials,
            |this, own| this.terms_in_turn(piece, &partials, own, context),
            |total| partials.join(partials.target.clone(), total),
        )?;
        Ok(sum.only_if(piece.set.without_counters().simplified().gist(context).to_cond()?))
    }

    /// Each block of one launch sums a part, and a second launch sums those.
    pub(super) fn grid_reduction(&mut self, piece: &Piece, threads: i64, context: &Set) -> Result<Node> {
        let (partials, [first, last, number]) = (self.partials(piece)?, [(); 3].map(|()| self.names.fresh()));
        let bytes = (SUM_BLOCKS * partials.bytes()).into();
        let buffer = self.add_buffer(Buffer::Heap { name: "parts".into(), bytes, sharing: Sharing::Team });
        let part = |number: Index| Address { buffer, offset: number * partials.bytes() };
        let outer = *self.in_memory_order(piece).first().ok_or_else(|| malformed("a sum of one term"))?;
        let range = bounds(&values_of(&piece.set, &outer.into()), VALUE, context)?;
        let (share, own_terms) =
            (range.count().at_least(1).ceil_div(SUM_BLOCKS), piece.given(&Index::from(outer).within(first, last)));

        let parts = self.plain_launch(SUM_BLOCKS, threads, |this, block| {
            let terms = |this: &Self, own: &Address| this.terms_in_turn(&own_terms, &partials, own, context);
            let sum = this.sum_in_block(&partials, terms, |total| partials.copy(total, part(block.into())))?;
            Ok(Node::Block(vec![
                Node::Let(first, range.first + &share * block),
                Node::Let(last, share + first - 1),
                sum,
            ]))
        })?;
        let whole = self.plain_launch(1, threads, |this, _| {
            let terms = |this: &Self, own: &Address| {
                Ok(Node::repeat(
                    number,
                    this.block()?.thread,
                    SUM_BLOCKS - 1,
                    threads,
                    partials.join(own.clone(), part(number.into())),
                ))
            };
            this.sum_in_block(&partials, terms, |total| partials.join(partials.target.clone(), total))
        })?;
        Ok(Node::Block(vec![parts, whole]).only_if(piece.set.without_counters().simplified().gist(context).to_cond()?))
    }

    /// Adds this thread's terms to its partial result.
    fn terms_in_turn(&self, piece: &Piece, partials: &Partials, own: &Address, context: &Set) -> Result<Node> {
        let Block { thread, threads, .. } = self.block()?;
        self.terms(piece, &self.in_memory_order(piece), context, &|Terms { var, first, last, exists, update }| {
            let update = Node::Run(partials.take(update, own.clone()), None).only_if(exists);
            Node::repeat(var, first + thread, last, threads, update)
        })
    }

    /// `terms` adds to one thread's partial result, and `finish` takes the block's.
    fn sum_in_block(
        &mut self,
        partials: &Partials,
        terms: impl FnOnce(&Self, &Address) -> Result<Node>,
        finish: impl FnOnce(Address) -> Node,
    ) -> Result<Node> {
        let Block { thread, threads, .. } = self.block()?;
        let buffer = self.add_buffer(Buffer::Stack { name: "partial".into(), bytes: partials.bytes() });
        let own = Address { buffer, offset: 0.into() };
        let buffer = self.shared_buffer("partials".into(), threads * partials.bytes(), &mut 0);
        let slot = |number: Index| Address { buffer, offset: number * partials.bytes() };
        let mut nodes = vec![
            Node::Run(partials.clear(own.clone()), None),
            terms(self, &own)?,
            partials.copy(own, slot(thread.into())),
            Node::Barrier,
        ];
        for half in (0..threads.ilog2()).rev().map(|level| 1 << level) {
            let pair = partials.join(slot(thread.into()), slot(Index::from(thread) + half));
            nodes.extend([pair.only_if(Index::from(thread).is_lt(half)), Node::Barrier]);
        }
        nodes.extend([Node::Single(Box::new(finish(slot(0.into())))), Node::Barrier]);
        Ok(Node::Block(nodes))
    }
}
