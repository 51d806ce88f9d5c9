//! A vector loop whose ends run under a mask, for CPUs on which a mask costs nothing.

use super::Lowering;
use super::sliding::{Sliding, Window};
use crate::analysis::bounds::Bounds;
use polyopt_model::{Address, Computation, Cond, Index, Kind, Lanes, LoopKind, Node, Op, Type};

/// Only in the lanes that meet a condition, of which there is at least one.
fn only_where(cond: &Cond, run: &Computation<Address>, lanes: Lanes) -> Computation<Address> {
    let varies = |op: &Op<Address>| {
        op.any_var(&mut |var| var == lanes.var) || op.place().is_some_and(|address| address.offset.uses(lanes.var))
    };
    let (mut body, mut moved) = (Computation::default(), Vec::new());
    let holds = body.add(Kind::Test(cond.clone()), Type::BOOL, &[]);
    for (position, op) in run.ops.iter().enumerate() {
        let is_felt = op.place().is_some() || run.is_risky(op) || run.may_raise(op);
        let mut op = op.clone().rewired(|input| moved[input]);
        if is_felt && run.depends_on(position, varies) {
            op.guard = Some(op.guard.map_or(holds, |own| body.both(holds, own)));
        }
        moved.push(body.push(op));
    }
    body
}

impl Lowering<'_> {
    /// `skip` is the iterations before the first that stores a whole line.
    pub(super) fn with_masked_ends(
        &mut self,
        (runs, windows): (&[Computation<Address>], &[Window]),
        lanes: Lanes,
        range: &Bounds,
        skip: Index,
        unrolling: LoopKind,
    ) -> Node {
        let [first, last, start, rest, part] = [(); 5].map(|()| self.names.fresh());
        let Sliding { start: fill, body, look_ahead } = self.sliding(runs, windows, lanes);
        let is_inside = Index::from(lanes.var).within(first, last);
        let masked = runs.iter().map(|run| Node::Run(only_where(&is_inside, run, lanes), Some(lanes)));
        let whole = Node::Block(vec![
            Node::Let(lanes.var, start.into()),
            fill,
            Node::repeat_as(unrolling, lanes.var, start.into(), Index::from(rest) - 1, lanes.count, body),
        ]);
        // One copy of the masked code serves both ends.
        let is_before = Index::from(part).equals(0);
        let before = Index::select(Index::from(start).is_gt(first), Index::from(start) - lanes.count, start.into());
        let from = Index::select(is_before.clone(), before, rest.into());
        let to = Index::select(is_before.clone(), Index::from(start) - 1, last.into());
        let parts = Node::Block(vec![
            Node::repeat_as(LoopKind::Unrolled(1), lanes.var, from, to, lanes.count, Node::Block(masked.collect())),
            whole.only_if(is_before & Index::from(rest).is_gt(start)),
        ]);
        let vectors = (Index::from(last) - look_ahead - start + 1).at_least(0).floor_div(lanes.count);
        let nodes = vec![
            Node::Let(start, skip + first),
            Node::Let(rest, vectors * lanes.count + start),
            Node::repeat_as(LoopKind::Unrolled(1), part, 0.into(), 1.into(), 1, parts),
        ];
        let ends = [Node::Let(first, range.first.clone()), Node::Let(last, range.last.clone())];
        Node::Block([&ends[..], &[Node::Block(nodes).only_if(Index::from(first).is_le(last))]].concat())
    }
}
