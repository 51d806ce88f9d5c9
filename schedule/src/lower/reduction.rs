//! A sum whose order is free, on a CPU: each lane of a few vectors, and each thread, takes some of its terms.

use super::{Lowering, malformed};
use crate::analysis::bounds::{Bounds, VALUE, bounds, values_of};
use crate::analysis::reductions::{Reduction, reorderable};
use crate::analysis::strides::Strides;
use crate::cost::cpu::{SUM_PARTS, SUM_VECTORS};
use crate::tree::Piece;
use polyopt_isl::{Result, Set};
use polyopt_model::{Address, Buffer, Computation, Cond, Index, Kind, Lanes, LoopKind, Node, Sharing, Var};

/// The steps from which partial results are built.
pub struct Partials {
    reduction: Reduction,
    pub target: Address,
}

impl Partials {
    pub fn bytes(&self) -> i64 {
        self.reduction.operator.1.bytes()
    }

    pub fn clear(&self, partial: Address) -> Computation<Address> {
        let (mut body, ty) = (Computation::default(), self.reduction.operator.1);
        let start = if self.reduction.is_maximum() {
            Kind::Load(self.target.clone())
        } else {
            Kind::Constant(self.reduction.algebra::<Address>().0)
        };
        let neutral = body.add(start, ty, &[]);
        body.add(Kind::Store(partial), ty, &[neutral]);
        body
    }

    /// The statement's update, made to a partial result instead.
    pub fn take(&self, mut update: Computation<Address>, partial: Address) -> Computation<Address> {
        update.ops[self.reduction.load].kind = Kind::Load(partial.clone());
        update.ops[self.reduction.store].kind = Kind::Store(partial);
        update
    }

    pub fn join(&self, into: Address, other: Address) -> Node {
        let (mut body, ty) = (Computation::default(), self.reduction.operator.1);
        let mut values = [into.clone(), other].map(|place| body.add(Kind::Load(place), ty, &[]));
        if self.reduction.operator.0 == "greater" {
            values.reverse();
        }
        let joined = body.add(self.reduction.algebra().1, ty, &values);
        body.add(Kind::Store(into), ty, &[joined]);
        Node::Run(body, None)
    }

    pub fn copy(&self, from: Address, to: Address) -> Node {
        Node::Run(Computation::copy(from, to, self.reduction.operator.1), None)
    }
}

impl Lowering<'_> {
    pub(super) fn partials(&self, piece: &Piece) -> Result<Partials> {
        let reduction = reorderable(&self.scop.statements[piece.statement].body);
        let update = self.computation(piece)?;
        let partials = reduction
            .and_then(|reduction| Some(Partials { target: update.ops[reduction.store].place()?.clone(), reduction }));
        partials.ok_or_else(|| malformed("a reduction that is none"))
    }

    pub(super) fn reduction(&mut self, piece: &Piece, is_shared: bool, context: &Set) -> Result<Node> {
        let partials = self.partials(piece)?;
        let (bytes, lane) = (partials.bytes(), self.names.fresh());
        let lanes = Lanes { var: lane, count: SUM_VECTORS * self.machine.vector_bytes / bytes.max(4) };
        let buffer = self.add_buffer(Buffer::Stack { name: "partials".into(), bytes: lanes.count * bytes });
        let own = |lane: Index| Address { buffer, offset: lane * bytes };
        let counters = self.in_memory_order(piece);
        let in_lanes = |terms: Terms| terms.in_lanes(&partials, buffer, lanes);
        let sum = |terms: Node| {
            let start =
                vec![Node::Let(lane, 0.into()), Node::Run(partials.clear(own(lane.into())), Some(lanes)), terms];
            let joins = (1..lanes.count).map(|lane| partials.join(own(0.into()), own(lane.into())));
            Node::Block(start.into_iter().chain(joins).collect())
        };
        let exists = piece.set.without_counters().simplified().gist(context).to_cond()?;
        let Some(&outer) = counters.first().filter(|_| is_shared) else {
            let terms = self.terms(piece, &counters, context, &in_lanes)?;
            return Ok(
                Node::Block(vec![sum(terms), partials.join(partials.target.clone(), own(0.into()))]).only_if(exists)
            );
        };

        let [part, first, last] = [(); 3].map(|()| self.names.fresh());
        let results = self.add_buffer(Buffer::Heap {
            name: "parts".into(),
            bytes: (SUM_PARTS * bytes).into(),
            sharing: Sharing::Team,
        });
        let result = Address { buffer: results, offset: Index::from(part) * bytes };
        let range = bounds(&values_of(&piece.set, &outer.into()), VALUE, context)?;
        let share = range.count().at_least(1).ceil_div(SUM_PARTS);
        let terms = self.terms(&piece.given(&Index::from(outer).within(first, last)), &counters, context, &in_lanes)?;
        let one = vec![
            Node::Let(first, range.first + &share * part),
            Node::Let(last, share + first - 1),
            sum(terms),
            partials.copy(own(0.into()), result.clone()),
        ];
        let work = self.task_work(self.work(std::slice::from_ref(piece))?.floor_div(SUM_PARTS));
        let parts = Node::tasks(part, 0.into(), (SUM_PARTS - 1).into(), 1, work, Node::Block(one));
        let join = partials.join(partials.target.clone(), result);
        let total = Node::repeat_as(LoopKind::Unrolled(1), part, 0.into(), (SUM_PARTS - 1).into(), 1, join);
        Ok(Node::Block(vec![parts, total]).only_if(exists))
    }

    /// The counters that vary, with the one that walks along rows last.
    pub(super) fn in_memory_order(&self, piece: &Piece) -> Vec<Var> {
        let mut counters = piece.free.clone();
        counters.sort_by_key(|&counter| std::cmp::Reverse(Strides::along(self.scop, piece, counter).scattered));
        counters
    }

    /// Loops over the counters. `innermost` writes the last of them.
    pub(super) fn terms(
        &self,
        piece: &Piece,
        counters: &[Var],
        context: &Set,
        innermost: &dyn Fn(Terms) -> Node,
    ) -> Result<Node> {
        let Some((&counter, inner)) = counters.split_first() else { return Err(malformed("a sum of one term")) };
        let var = self.names.fresh();
        let term = piece.given(&Index::from(counter).equals(var));
        let Bounds { first, last, exists, known } = bounds(&term.set.without_counters(), var, context)?;
        let inside = context.and(&known);
        let node = if inner.is_empty() {
            let exists = term.set.without_counters().simplified().gist(&inside).to_cond()?;
            innermost(Terms { var, first, last, exists, update: self.computation(&term)? })
        } else {
            Node::repeat(var, first, last, 1, self.terms(&term, inner, &inside, innermost)?)
        };
        Ok(node.only_if(exists))
    }
}

/// One row of a sum's terms.
pub struct Terms {
    pub var: Var,
    pub first: Index,
    pub last: Index,
    /// Where there is a term.
    pub exists: Cond,
    pub update: Computation<Address>,
}

impl Terms {
    /// Adds them to the lanes of the partial results in `buffer`.
    fn in_lanes(self, partials: &Partials, buffer: usize, lanes: Lanes) -> Node {
        let Terms { var, first, last, exists, update } = self;
        let shift = |index: &Index| index.with(var, &(Index::from(var) + lanes.var));
        let shifted = update.map(|address| Address { offset: shift(&address.offset), ..*address }, shift);
        let into = |lane: Index, update| {
            Node::Run(partials.take(update, Address { buffer, offset: lane * partials.bytes() }), None)
                .only_if(exists.clone())
        };
        let over = |first, last, step, body| Node::repeat_as(LoopKind::Unrolled(1), var, first, last, step, body);
        let one = into(0.into(), update);
        match into(lanes.var.into(), shifted).widened(lanes).filter(|_| !exists.uses(var)) {
            Some(wide) => {
                let rest = &first + (&last - &first + 1).at_least(0).floor_div(lanes.count) * lanes.count;
                Node::Block(vec![over(first, &rest - 1, lanes.count, wide), over(rest, last, 1, one)])
            }
            None => over(first, last, 1, one),
        }
    }
}
