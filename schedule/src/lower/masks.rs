//! Lanes around loops that end on data. Where each lane has an end of its own, the loop runs under a mask.
//!
//! A finished lane loads nothing, stores nothing and raises no exception. The last few lanes finish one by one, so that
//! a single long one does not keep all vectors busy.

use super::Lowering;
use crate::cost::cpu::LANES_PER_STRAGGLER;
use polyopt_model::{Address, Buffer, Computation, Index, Kind, Lanes, Loop, LoopKind, Node, Op, Type, When};

/// A lane's flag is as wide as most data, so that comparisons yield it as it is.
const FLAG: Type = Type::Int(32);

/// Which lanes are still in a loop.
struct Mask {
    lanes: Lanes,
    flags: Address,
}

impl Mask {
    fn test(&self, body: &mut Computation<Address>) -> usize {
        let both = [Kind::Load(self.flags.clone()), Kind::Constant(0)].map(|kind| body.add(kind, FLAG, &[]));
        body.add(Kind::Compare("slt"), Type::BOOL, &both)
    }

    fn set(&self, mut body: Computation<Address>, truth: usize) -> Node {
        let flag = body.add(Kind::Cast("sext"), FLAG, &[truth]);
        body.add(Kind::Store(self.flags.clone()), FLAG, &[flag]);
        Node::Run(body.pruned(), Some(self.lanes))
    }

    /// Without a number, it is about the one lane that the lanes' variable names.
    fn when_left(&self, least: Option<i64>, then: Node, otherwise: Node) -> Node {
        let mut test = Computation::default();
        self.test(&mut test);
        Node::When(Box::new(When { test, lanes: least.map(|least| (self.lanes, least)), then, otherwise }))
    }
}

fn varies(op: &Op<Address>, lanes: Lanes) -> bool {
    op.any_var(&mut |var| var == lanes.var) || op.place().is_some_and(|address| address.offset.uses(lanes.var))
}

fn diverges(node: &Node, lanes: Lanes) -> bool {
    node.any(|own| matches!(own, Node::When(when) if when.test.ops.iter().any(|op| varies(op, lanes))))
}

impl Lowering<'_> {
    /// As [`Node::widened`], for loops that end on data too.
    pub(super) fn in_lanes(&mut self, node: &Node, lanes: Lanes) -> Option<Node> {
        self.under(node, lanes, None)
    }

    fn under(&mut self, node: &Node, lanes: Lanes, mask: Option<&Mask>) -> Option<Node> {
        Some(match (node, mask) {
            (Node::Block(nodes), _) => {
                Node::Block(nodes.iter().map(|node| self.under(node, lanes, mask)).collect::<Option<_>>()?)
            }
            (Node::If(cond, then, otherwise), _) if !cond.uses(lanes.var) => {
                Node::either(cond.clone(), self.under(then, lanes, mask)?, self.under(otherwise, lanes, mask)?)
            }
            (Node::Loop(own), _) if own.first.uses(lanes.var) || own.last.uses(lanes.var) => return None,
            (Node::Loop(own), Some(_)) if own.body.breaks() => return None,
            (Node::Loop(own), None) if own.body.breaks() && diverges(&own.body, lanes) => {
                self.masked_loop(own, lanes)?
            }
            (Node::Loop(own), _) => {
                Node::Loop(Box::new(Loop { body: self.under(&own.body, lanes, mask)?, ..(**own).clone() }))
            }
            (Node::When(_), None) if !diverges(node, lanes) => node.clone(),
            (Node::When(when), Some(mask)) => {
                let (mut body, is_left, goes_on) = self.masked(&when.test, mask);
                let stays = body.both(is_left, goes_on);
                let update = mask.set(body, stays);
                Node::Run(update.computation()?.clone(), None).widened(lanes)?;
                Node::Block(vec![update, mask.when_left(Some(1), Node::NOTHING, Node::Break)])
            }
            (Node::Run(computation, None), Some(mask)) => {
                Node::Run(self.masked(computation, mask).0.pruned(), None).widened(lanes)?
            }
            _ => node.widened(lanes)?,
        })
    }

    fn masked_loop(&mut self, looped: &Loop, lanes: Lanes) -> Option<Node> {
        let buffer = self.add_buffer(Buffer::Stack { name: "is_left".into(), bytes: lanes.count * FLAG.bytes() });
        let [first_lane, next] = [(); 2].map(|()| self.names.fresh());
        let mask =
            Mask { lanes, flags: Address { buffer, offset: (Index::from(lanes.var) - first_lane) * FLAG.bytes() } };
        let mut body = vec![self.under(&looped.body, lanes, Some(&mask))?];
        if let few @ 1.. = lanes.count / LANES_PER_STRAGGLER {
            let rest = Node::Loop(Box::new(Loop { first: next.into(), ..looped.clone() }));
            let last_lane = Index::from(first_lane) + (lanes.count - 1);
            let each = Node::repeat_as(
                LoopKind::Unrolled(1),
                lanes.var,
                first_lane.into(),
                last_lane,
                1,
                mask.when_left(None, rest, Node::NOTHING),
            );
            let finish = Node::Block(vec![Node::Let(next, Index::from(looped.var) + 1), each, Node::Break]);
            body.push(mask.when_left(Some(few + 1), Node::NOTHING, finish));
        }
        let mut start = Computation::default();
        let all = start.add(Kind::Constant(u64::MAX), Type::BOOL, &[]);
        let looped = Node::Loop(Box::new(Loop { body: Node::Block(body), ..looped.clone() }));
        Some(Node::Block(vec![Node::Let(first_lane, lanes.var.into()), mask.set(start, all), looped]))
    }

    /// Also returns the positions of the mask and of the last value. What all lanes share needs none, since one is left.
    fn masked(&self, computation: &Computation<Address>, mask: &Mask) -> (Computation<Address>, usize, usize) {
        let (mut body, mut moved) = (Computation::default(), Vec::new());
        let is_left = mask.test(&mut body);
        for (position, op) in computation.ops.iter().enumerate() {
            let is_own =
                op.place().is_some_and(|address| !matches!(self.buffers[address.buffer], Buffer::Memory { .. }));
            let is_felt =
                op.has_effect() || computation.is_risky(op) || computation.may_raise(op) || (op.is_load() && !is_own);
            let mut op = op.clone().rewired(|input| moved[input]);
            if is_felt && computation.depends_on(position, |op| varies(op, mask.lanes)) {
                op.guard = Some(op.guard.map_or(is_left, |own| body.both(is_left, own)));
            }
            // Without masked accesses, a temporary can stay in registers.
            op.guard = op.guard.filter(|_| !(is_own && op.is_load()));
            if let (Kind::Store(address), Some(guard), true) = (&op.kind, op.guard, is_own) {
                let old = body.add(Kind::Load(address.clone()), op.ty, &[]);
                (op.args[0], op.guard) = (body.add(Kind::Select, op.ty, &[guard, op.args[0], old]), None);
            }
            moved.push(body.push(op));
        }
        (body, is_left, moved.pop().unwrap_or(is_left))
    }
}
