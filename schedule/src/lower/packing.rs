//! Fills a contraction's panel with the values of one side.

use super::Lowering;
use super::panel::Panel;
use super::skips::Density;
use super::tile::padding;
use crate::analysis::contraction::{Operands, Side};
use crate::cost::cpu::PACKED_TOGETHER;
use polyopt_model::{Address, Computation, Cond, Index, Kind, Lanes, LoopKind, Node, Op, Type, Var};

pub struct Packing<'a> {
    pub operands: &'a Operands,
    pub panel: &'a Panel,
    pub counter: Var,
    pub step: Var,
    /// The first and last step of the block.
    pub steps: (Var, Var),
    pub counters: &'a [(Var, Index)],
    /// The values of the counter and the step at which some instance reads this side.
    pub valid: Cond,
    /// Of one vector.
    pub lanes: i64,
    /// Only dense strips are packed.
    pub density: Option<&'a Density>,
}

fn exactly(var: Var, first: impl Into<Index>, last: impl Into<Index>, step: i64, body: Node) -> Node {
    Node::repeat_as(LoopKind::Unrolled(1), var, first.into(), last.into(), step, body)
}

/// Whether consecutive values of a variable load consecutive elements, or the same one.
fn runs_along(body: &Computation<Address>, var: Var) -> bool {
    body.loads().all(|(op, address)| {
        address
            .offset
            .stride(var)
            .and_then(|stride| stride.as_constant())
            .is_some_and(|bytes| bytes.abs() <= op.ty.bytes())
    })
}

impl Packing<'_> {
    /// Stores the values at one step of one row or column. Where `guard` fails, it stores padding.
    fn copy(
        &self,
        source: &Computation<Address>,
        [strip, lane]: [Var; 2],
        guard: Option<Cond>,
    ) -> Computation<Address> {
        let mut body = Computation::default();
        let guard = guard.map(|cond| body.add(Kind::Test(cond), Type::BOOL, &[]));
        let mut moved = Vec::new();
        for (op, &side) in source.ops.iter().zip(&self.operands.sides) {
            let guard = guard.filter(|_| op.is_load() || source.may_raise(op));
            let op = Op { guard, ..op.clone().rewired(|input| moved[input]) };
            let position = if side == Side::Both { 0 } else { body.push(op) };
            moved.push(position);
        }
        for (number, &packed) in self.panel.values.iter().enumerate() {
            let ty = source.ops[packed].ty;
            let mut value = moved[packed];
            if let Some(guard) = guard {
                let padding = body.add(padding(ty), ty, &[]);
                value = body.add(Kind::Select, ty, &[guard, value, padding]);
            }
            let place = self.panel.address(strip, &(Index::from(self.step) - self.steps.0), number, &lane.into(), ty);
            body.add(Kind::Store(place), ty, &[value]);
        }
        body.folded(|_, op| matches!(&op.kind, Kind::Test(cond) if cond.is_false()).then_some(false))
    }
}

impl Lowering<'_> {
    /// Whether a side's values lie one after another along the steps, and not along its own counter.
    pub(super) fn lies_along_steps(&self, operands: &Operands, side: Side, counter: Var, steps: &[(Var, i64)]) -> bool {
        let loads = operands.body.ops.iter().zip(&operands.sides).filter(|(op, own)| **own == side && op.is_load());
        let own = Computation { ops: loads.map(|(op, _)| op.clone()).collect() };
        let own = own.map(|access| self.address(access), Index::clone);
        matches!(steps, [(step, _)] if runs_along(&own, *step)) && !runs_along(&own, counter)
    }

    pub(super) fn pack(&self, packing: &Packing, is_shared: bool) -> Node {
        let Packing { operands, panel, counter, step, steps, .. } = *packing;
        if panel.values.is_empty() {
            return Node::NOTHING;
        }
        let [batch, strip, lane] = [(); 3].map(|()| self.names.fresh());
        let start = Index::from(strip) * panel.width + panel.first;
        let position = &start + lane;
        // Several steps that count as one are told apart by divisions, which all lanes share.
        let (mut counters, mut bindings) = (packing.counters.to_vec(), Vec::new());
        for (_, value) in counters.iter_mut().filter(|_| packing.counters.len() > 1) {
            let name = self.names.fresh();
            bindings.push(Node::Let(name, std::mem::replace(value, name.into())));
        }
        counters.push((counter, position.clone()));
        let substitute =
            |index: &Index| index.substitute(&|var| counters.iter().find(|own| own.0 == var).map(|own| own.1.clone()));
        let source = operands.body.map(|access| self.address(&access.map(&substitute)), substitute);
        let copy = |guard: Option<Cond>| packing.copy(&source, [strip, lane], guard);
        let valid = |at: &Index| packing.valid.with(counter, at) & at.is_le(panel.last);
        // SSE and NEON have no masked loads.
        let has_masks = self.machine.vector_bytes > 16;
        let in_parts = |var: Var, first: Index, last: Index, guard: Cond, is_row: bool| {
            if !(is_row && has_masks) {
                return exactly(var, first, last, 1, Node::Run(copy(Some(guard)), None));
            }
            // A masked load is slow on a page that is not there, as beyond the last row.
            let [masked, padded] = [guard, Cond::FALSE]
                .map(|guard| Node::Run(copy(Some(guard)), Some(Lanes { var, count: packing.lanes })));
            exactly(var, first, last, packing.lanes, Node::either(position.is_le(panel.last), masked, padded))
        };
        let if_dense = |body: Node| match packing.density {
            Some(density) => density.when_dense(Some(strip), body, Node::NOTHING),
            None => body,
        };
        let last_strip = (Index::from(batch) + (PACKED_TOGETHER - 1)).at_most(panel.strips() - 1);
        let over_strips = |body| exactly(strip, batch, last_strip.clone(), 1, body);

        let body = if panel.lane_bytes.is_some() {
            let (rest, lanes) = (self.names.fresh(), Lanes { var: step, count: packing.lanes });
            let is_whole = Cond::all([steps.0, steps.1].map(|end| valid(&position).with(step, &end.into())));
            let whole = (Index::from(steps.1) - steps.0 + 1).floor_div(lanes.count) * lanes.count;
            let one = Node::Block(vec![
                Node::Let(rest, Index::select(is_whole, whole, 0.into()) + steps.0),
                exactly(step, steps.0, Index::from(rest) - 1, lanes.count, Node::Run(copy(None), Some(lanes))),
                in_parts(step, rest.into(), steps.1.into(), valid(&position) & Index::from(step).is_le(steps.1), true),
            ]);
            over_strips(if_dense(exactly(lane, 0, panel.width - 1, 1, one)))
        } else {
            let (runs_across, lanes) = (runs_along(&copy(None), lane), Lanes { var: lane, count: panel.width });
            let whole = Node::Block(vec![
                Node::Let(lane, 0.into()),
                Node::Run(copy(None), Some(lanes).filter(|_| panel.width > 1)),
            ]);
            let is_row = runs_across && panel.width % packing.lanes == 0;
            let partial = in_parts(lane, 0.into(), (panel.width - 1).into(), valid(&position), is_row);
            let one = if_dense(Node::either(valid(&start) & valid(&(&start + (panel.width - 1))), whole, partial));
            let over_steps = |body| exactly(step, steps.0, steps.1, 1, Node::Block([&bindings[..], &[body]].concat()));
            if runs_across { over_steps(over_strips(one)) } else { over_strips(over_steps(one)) }
        };
        let work = (Index::from(steps.1) - steps.0 + 1) * (PACKED_TOGETHER * panel.width);
        self.share(is_shared, batch, panel.strips() - 1, PACKED_TOGETHER, work, body)
    }
}
