//! A loop over independent iterations, as vectors.

use super::Lowering;
use super::sliding::windows;
use crate::analysis::bounds::Bounds;
use crate::cost::cpu::*;
use polyopt_model::{Address, Binary, Buffer, Index, Kind, Lanes, LoopKind, Node, Op, Var};

impl Lowering<'_> {
    /// A loop that `is_hot` is worth more code.
    pub(super) fn vector_loop(&mut self, var: Var, range: &Bounds, body: Node, is_hot: bool) -> Node {
        let mut ops: Vec<&Op<Address>> = Vec::new();
        body.walk(&mut |node| {
            ops.extend(node.computation().iter().flat_map(|computation| &computation.ops));
        });
        let widest = ops
            .iter()
            .filter(|op| op.place().is_some() || op.ty.is_floating())
            .map(|op| op.ty.bytes())
            .max()
            .unwrap_or(8);
        let short = range.count().as_constant().filter(|&length| length > 1 && length.count_ones() == 1);
        let count = (self.machine.vector_bytes / widest).min(short.unwrap_or(i64::MAX));
        let exactly = |first: Index, last: Index, step, body: &Node| {
            Node::repeat_as(LoopKind::Unrolled(1), var, first, last, step, body.clone())
        };
        if body.any(|node| matches!(node, Node::Break)) && !self.is_rare {
            return self.lanes_around_loops(var, range, &body, count);
        }
        let wide = match body.widened(Lanes { var, count }) {
            _ if self.is_rare => return exactly(range.first.clone(), range.last.clone(), 1, &body),
            Some(wide) => wide,
            None => return Node::repeat(var, &range.first, &range.last, 1, body),
        };
        if body.any(|node| matches!(node, Node::Loop(_))) {
            return self.lanes_around_loops(var, range, &body, count);
        }
        let once = |at: Index| Node::Block(vec![Node::Let(var, at), wide.clone()]);
        if let Some(length) =
            range.count().as_constant().filter(|length| length % count == 0 && length / count <= MAX_STRAIGHT_VECTORS)
        {
            self.straight_loops += 1;
            return Node::Block((0..length / count).map(|n| once(&range.first + n * count)).collect());
        }

        if !gathering_pays(&ops, var) {
            return exactly(range.first.clone(), range.last.clone(), 1, &body);
        }
        let [first_var, last_var, start_var, rest_var] = [(); 4].map(|()| self.names.fresh());
        let [first, last, start, rest] = [first_var, last_var, start_var, rest_var].map(Index::from);
        let length = &last - &first + 1;
        let stores = || ops.iter().filter(|op| op.is_store()).filter_map(|op| Some((op, op.place()?)));
        let misalignment = stores().find_map(|(op, address)| match self.buffers[address.buffer] {
            Buffer::Memory { base, .. }
                if self.scop.row_table(address.buffer).is_none()
                    && op.data_argument().is_none()
                    && op.ty.bytes() == widest
                    && address.offset.slope(var) == Some(widest) =>
            {
                Some((-address.offset.with(var, &first) - Var::Param(base)).floor_div(widest).modulo(count))
            }
            _ => None,
        });
        let is_loaded =
            |buffer| ops.iter().any(|op| op.is_load() && op.place().is_some_and(|address| address.buffer == buffer));
        let may_repeat = stores().all(|(_, address)| !is_loaded(address.buffer));
        let whole_vectors = (&last - &start + 1).at_least(0).floor_div(count) * count;
        let work = ops.iter().filter(|op| !matches!(op.kind, Kind::Constant(_) | Kind::Param(_))).count();
        let times = [4, 2].into_iter().find(|&times| is_hot && times as usize * work <= MAX_UNROLLED_OPS).unwrap_or(1);
        let is_in_rows = ops.iter().all(|op| {
            let is_row = |at: &Address| !at.offset.uses(var) || at.offset.slope(var) == Some(op.ty.bytes());
            op.place().is_none_or(is_row) && op.data_argument().is_none() && !op.sets_errno()
        });
        if let Some(runs) = body.straight_runs().filter(|_| is_in_rows && count * widest == CACHE_LINE) {
            let lanes = Lanes { var, count };
            let windows = if is_hot { windows(&runs, lanes) } else { Vec::new() };
            if !windows.is_empty() || (!may_repeat && work >= MIN_MASKED_OPS) {
                let skip = misalignment.map_or(0.into(), |skip| skip.with(first_var, &range.first));
                let skip = Index::select(range.count().is_ge(MIN_VECTORS_TO_ALIGN * count), skip, 0.into());
                return self.with_masked_ends((&runs, &windows), lanes, range, skip, LoopKind::Unrolled(times));
            }
        }
        let vectors = Node::repeat_as(LoopKind::Unrolled(times), var, start.clone(), &rest - 1, count, wide.clone());
        let main = vec![Node::Let(rest_var, &start + whole_vectors), vectors];
        let nodes = match misalignment {
            // Iterations that read nothing that the loop writes may run twice, so both ends are single vectors.
            Some(skip) if may_repeat => {
                let ends = [once(first.clone()), Node::Let(start_var, &first + 1 + (skip - 1).modulo(count))];
                let long = [&ends[..], &main, &[once(&last - (count - 1)).only_if(rest.is_le(&last))]].concat();
                vec![Node::either(
                    length.is_ge(count),
                    Node::Block(long),
                    exactly(first.clone(), last.clone(), 1, &body),
                )]
            }
            Some(skip) => {
                let peeled = Index::select(length.is_ge(MIN_VECTORS_TO_PEEL * count), skip, 0.into());
                let before = vec![Node::Let(start_var, &first + peeled), exactly(first.clone(), &start - 1, 1, &body)];
                [before, main, vec![exactly(rest.clone(), last.clone(), 1, &body)]].concat()
            }
            None => {
                [vec![Node::Let(start_var, first.clone())], main, vec![exactly(rest.clone(), last.clone(), 1, &body)]]
                    .concat()
            }
        };
        Node::Block(
            [vec![Node::Let(first_var, range.first.clone()), Node::Let(last_var, range.last.clone())], nodes].concat(),
        )
    }

    /// Several vectors at a time hide the latency of the loops inside. Narrower ones take what is left.
    fn lanes_around_loops(&mut self, var: Var, range: &Bounds, body: &Node, lanes: i64) -> Node {
        let mut widths = vec![(SUM_VECTORS * lanes).min(MAX_SUM_LANES).max(lanes), lanes, lanes.min(4), 1];
        widths.dedup();
        let (mut nodes, mut first) = (Vec::new(), range.first.clone());
        for count in widths {
            let rest = self.names.fresh();
            let wide = if count > 1 { self.in_lanes(body, Lanes { var, count }) } else { Some(body.clone()) };
            let Some(mut wide) = wide else { continue };
            self.hoist_invariant_loads(&mut wide);
            nodes.push(Node::Let(rest, &first + (&range.last - &first + 1).at_least(0).floor_div(count) * count));
            nodes.push(Node::repeat_as(LoopKind::Unrolled(1), var, first, Index::from(rest) - 1, count, wide));
            first = rest.into();
        }
        Node::Block(nodes)
    }
}

/// Lanes that are loaded or stored one by one cost more than scalars, unless there is much else to do.
fn gathering_pays(ops: &[&Op<Address>], var: Var) -> bool {
    let is_scattered = |op: &Op<Address>| {
        op.place().is_some_and(|address| address.offset.slope(var).is_none_or(|bytes| bytes.abs() > op.ty.bytes()))
    };
    let saving = |op: &&Op<Address>| match op.kind {
        _ if is_scattered(op) => -1,
        Kind::Constant(_) | Kind::Param(_) => 0,
        Kind::Binary(Binary::FDiv) | Kind::Libm { .. } => 8,
        _ => 1,
    };
    ops.iter().map(saving).sum::<i64>() > 0
}
