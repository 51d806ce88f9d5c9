//! The loops around a contraction's register tiles: blocks of steps, packing, and the tasks that threads share.
//!
//! For each block of steps, a panel of rows and then each panel of columns are packed into strips as wide as a register
//! tile. A task keeps some column strips in the second-level cache while row strips stream past, and walks along the target's rows.

use super::panel::Panel;
use super::skips::Density;
use super::tile::{Tile, padding};
use super::{Lowering, malformed};
use crate::analysis::bounds::{Bounds, VALUE, bounds, overall, separate, values_of};
use crate::analysis::contraction::{Operands, Side, instances_of};
use crate::cost::cpu::{COLUMN_TASKS_PER_THREAD, PACKED_ROWS, PACKED_TOGETHER};
use crate::tree::{Blocking, Contraction, Piece};
use polyopt_isl::{Result, Set};
use polyopt_model::{Buffer, Computation, Cond, Index, Kind, Lanes, LoopKind, Node, Op, Type, Var};

/// The most values that a counter takes in one run of a contraction.
fn extent(instances: &Set, counter: Var) -> Result<Index> {
    match instances.span(&counter.into())? {
        Some(span) => Ok(span.into()),
        None => Ok(overall(instances, &counter.into())?.count()),
    }
}

impl Lowering<'_> {
    pub(super) fn contraction(&mut self, pieces: &[Piece], contraction: &Contraction, context: &Set) -> Result<Node> {
        let Contraction { row, column, blocking, .. } = *contraction;
        let Blocking { registers: shape, steps: depth, task, is_shared } =
            blocking.ok_or_else(|| malformed("a block's contraction on a CPU"))?;
        let operands =
            Operands::of(self.scop, &pieces[0], row, column).ok_or_else(|| malformed("a contraction that is none"))?;
        let instances = instances_of(pieces)?;

        let exists = instances.without_counters().simplified().gist(context);
        let context = context.and(&instances.without_counters().hull());

        let (step, block) = (self.names.fresh(), self.names.fresh());
        let steps = self.flatten(&instances, contraction, step, &context)?;
        let is_one_block = contraction.most_steps(&instances)?.is_some_and(|most| most <= depth);
        let (first_step, last_step) = (self.names.fresh(), self.names.fresh());
        let domain = if is_one_block {
            steps.domain.clone()
        } else {
            steps.domain.given(&Index::from(step).within(block, Index::from(block) + (depth - 1)))
        };

        let longest = self.most_steps(&instances, contraction, depth)?;

        let tasks_across = match self.team.filter(|_| is_shared).map(Index::from) {
            Some(team) => Index::select(team.is_gt(1), team * COLUMN_TASKS_PER_THREAD, 1.into()),
            None => 1.into(),
        };
        let (mut panels, mut packings, mut skipping) = (Vec::new(), Vec::new(), None);
        for (side, counter, other, width, strips) in [
            (Side::Row, row, column, shape.rows, (PACKED_ROWS / shape.rows).into()),
            (Side::Column, column, row, shape.columns(), tasks_across * task[1]),
        ] {
            let range = bounds(&values_of(&domain, &counter.into()).exists(|var| var == step), VALUE, &context)?;
            let length = extent(&instances, counter)?.ceil_div(width).at_most(strips).at_least(1) * width;
            let panel = self.panel(&operands, side, width, &longest, length);
            if side == Side::Row {
                skipping = self.skipping(&operands, contraction, (step, &steps), &panel, &context)?;
            }
            let valid = steps.domain.exists(|var| var == other).simplified().gist(&context).to_cond()?;
            let pack = Packing {
                operands: &operands,
                panel: &panel,
                counter,
                step,
                steps: (first_step, last_step),
                counters: &steps.counters,
                valid,
                lanes: shape.lanes,
                density: skipping.as_ref().filter(|_| side == Side::Row).map(|own| &own.density),
            };
            packings.push((range, self.pack(&pack, is_shared)));
            panels.push(panel);
        }

        let (lower, upper, _) = separate(&steps.domain.simplified().gist(&context).to_cond()?, step);
        let of_cell = |bounds: Vec<Index>| bounds.into_iter().filter(Index::uses_counters).collect();
        let tile = Tile {
            operands: &operands,
            shape,
            rows: &panels[0],
            columns: &panels[1],
            row,
            column,
            strips: [(); 2].map(|()| self.names.fresh()),
            steps: (first_step, last_step),
            cells: domain.exists(|var| var == step).simplified().gist(&context).to_cond()?,
            lower: of_cell(lower),
            upper: of_cell(upper),
        };
        let mut body = self.tile(&tile);
        if let Some(skipping) = &skipping {
            body = skipping.density.when_dense(Some(tile.strips[0]), body, Node::NOTHING);
        }
        body = self.tasks(&tile, task, is_shared, body);
        for (panel, (range, packing)) in panels.iter().zip(packings).rev() {
            body = Node::Block(vec![packing, body]);
            if let Some(skipping) = skipping.as_ref().filter(|_| panel.buffer == panels[0].buffer) {
                let [rows, steps] =
                    [[panel.first, panel.last], [first_step, last_step]].map(|ends| ends.map(Index::from));
                body = self.by_density(skipping, &rows, &steps, body, is_shared);
            }
            body = self.each_panel(panel, range, body);
        }
        let nodes = vec![
            Node::Let(first_step, block.into()),
            Node::Let(last_step, (Index::from(block) + (depth - 1)).at_most(&steps.range.last)),
            body,
        ];
        let mut blocks = Node::repeat(block, &steps.range.first, &steps.range.last, depth, Node::Block(nodes));
        if let Some(skipping) = &skipping {
            let rows = bounds(&values_of(&instances, &row.into()), VALUE, &context)?;
            blocks = self.unless_sparse(
                skipping,
                &[rows.first, rows.last],
                &[steps.range.first, steps.range.last],
                depth,
                blocks,
                is_shared,
            );
        }
        Ok(Node::Block([steps.bindings, vec![blocks]].concat()).only_if(exists.to_cond()?))
    }

    /// Numbers the steps of a contraction with one variable that counts upwards.
    pub(super) fn flatten(
        &self,
        instances: &Set,
        contraction: &Contraction,
        step: Var,
        context: &Set,
    ) -> Result<Steps> {
        let is_step = |var: Var| contraction.is_step(var);
        if let [(counter, sign)] = contraction.steps[..] {
            let domain = instances.given(&(Index::from(counter) * sign).equals(step)).exists(is_step);
            let range = bounds(&domain.without_counters(), step, context)?;
            return Ok(Steps {
                domain,
                range,

                counters: vec![(counter, Index::from(step) * sign)],
                bindings: Vec::new(),
            });
        }
        let (mut counters, mut bindings, mut rest, mut total) =
            (Vec::new(), Vec::new(), Index::from(step), Index::from(1));
        for &(counter, sign) in contraction.steps.iter().rev() {
            let range = bounds(&values_of(instances, &(Index::from(counter) * sign)), VALUE, context)?;
            let count = range.count().at_least(1);
            counters.push((counter, (rest.modulo(&count) + range.first) * sign));
            (rest, total) = (rest.floor_div(&count), total * count);
        }
        let count = self.names.fresh();
        bindings.push(Node::Let(count, total));
        let domain = instances.exists(is_step).given(&Index::from(step).within(0, Index::from(count) - 1));
        let range = Bounds { first: 0.into(), last: Index::from(count) - 1, exists: Cond::TRUE, known: Set::all() };
        Ok(Steps { domain, range, counters, bindings })
    }

    /// In one block of at most `depth`.
    fn most_steps(&self, instances: &Set, contraction: &Contraction, depth: i64) -> Result<Index> {
        contraction.steps.iter().try_fold(Index::from(1), |steps, &(counter, _)| {
            Ok((steps * extent(instances, counter)?.at_least(1).at_most(depth)).at_most(depth))
        })
    }

    fn panel(&mut self, operands: &Operands, side: Side, width: i64, steps: &Index, length: Index) -> Panel {
        let (values, slot_bytes) = (operands.packed(side), operands.slot_bytes());
        let strip_bytes = steps * (values.len() as i64 * width * slot_bytes);
        let name = if side == Side::Row { "packed_rows" } else { "packed_columns" }.into();
        let bytes = length.floor_div(width) * &strip_bytes;
        let buffer = self.add_buffer(Buffer::Heap { name, bytes, sharing: self.sharing() });
        let [first, last] = [(); 2].map(|()| self.names.fresh());
        Panel { buffer, values, width, slot_bytes, strip_bytes, length, first, last }
    }

    /// Runs `body` for each part of a range that the panel can hold.
    fn each_panel(&self, panel: &Panel, range: Bounds, body: Node) -> Node {
        let [number, length] = [(); 2].map(|()| self.names.fresh());
        let one = Node::Block(vec![
            Node::Let(panel.first, &range.first + Index::from(number) * length),
            Node::Let(panel.last, (Index::from(panel.first) + length - 1).at_most(&range.last)),
            body,
        ]);
        let last = (range.last - range.first).floor_div(length);
        let all = Node::repeat_as(LoopKind::Unrolled(1), number, 0.into(), last, 1, one);
        Node::Block(vec![Node::Let(length, panel.length.clone()), all])
    }

    /// A loop from 0, whose iterations have so much work each.
    pub(super) fn share(&self, is_shared: bool, var: Var, last: Index, step: i64, work: Index, body: Node) -> Node {
        match is_shared {
            true => Node::tasks(var, 0.into(), last, step, self.task_work(work), body),
            false => Node::repeat(var, 0, last, step, body),
        }
    }

    fn pack(&self, packing: &Packing, is_shared: bool) -> Node {
        let Packing { operands, panel, counter, step, steps, .. } = *packing;
        let [batch, strip, lane] = [(); 3].map(|()| self.names.fresh());
        let start = Index::from(strip) * panel.width + panel.first;
        let position = &start + lane;
        // Several steps that count as one are told apart by divisions, which all lanes share.
        let (mut counters, mut bindings) = (packing.counters.to_vec(), Vec::new());
        for (_, value) in counters.iter_mut().filter(|_| packing.counters.len() > 1) {
            let name = self.names.fresh();
            bindings.push(Node::Let(name, std::mem::replace(value, name.into())));
        }
        let value = |var: Var| {
            if var == counter {
                Some(position.clone())
            } else {
                counters.iter().find(|known| known.0 == var).map(|known| known.1.clone())
            }
        };
        let substitute = |index: &Index| index.substitute(&value);
        let source = operands.body.map(|access| self.address(&access.map(&substitute)), substitute);
        let copy = |guard: Option<Cond>| {
            let mut body = Computation::default();
            let guard = guard.map(|cond| body.add(Kind::Test(cond), Type::BOOL, &[]));
            let mut moved = Vec::new();
            for (op, &side) in source.ops.iter().zip(&operands.sides) {
                let guard = guard.filter(|_| op.is_load() || source.may_raise(op));
                let op = Op { guard, ..op.clone().rewired(|input| moved[input]) };
                let position = if side == Side::Both { 0 } else { body.push(op) };
                moved.push(position);
            }
            for (number, &packed) in panel.values.iter().enumerate() {
                let ty = source.ops[packed].ty;
                let mut value = moved[packed];
                if let Some(guard) = guard {
                    let padding = body.add(padding(ty), ty, &[]);
                    value = body.add(Kind::Select, ty, &[guard, value, padding]);
                }
                let place = panel.address(strip, &(Index::from(step) - steps.0), number, &lane.into(), ty);
                body.add(Kind::Store(place), ty, &[value]);
            }
            body.pruned()
        };
        let valid = |at: &Index| packing.valid.with(counter, at) & at.is_le(panel.last);
        let runs_across = copy(None).loads().all(|(op, address)| {
            address.offset.stride(lane).and_then(|s| s.as_constant()).is_some_and(|s| s.abs() <= op.ty.bytes())
        });
        let lanes = Some(Lanes { var: lane, count: panel.width }).filter(|_| panel.width > 1);
        let whole = Node::Block(vec![Node::Let(lane, 0.into()), Node::Run(copy(None), lanes)]);
        let partial = match copy(Some(valid(&position))) {
            // SSE and NEON have no masked loads.
            masked if runs_across && self.machine.vector_bytes > 16 && panel.width % packing.lanes == 0 => {
                let one = Node::Run(masked, Some(Lanes { var: lane, count: packing.lanes }));
                Node::repeat_as(LoopKind::Unrolled(1), lane, 0.into(), (panel.width - 1).into(), packing.lanes, one)
            }
            tested => Node::repeat_as(
                LoopKind::Unrolled(1),
                lane,
                0.into(),
                (panel.width - 1).into(),
                1,
                Node::Run(tested, None),
            ),
        };
        let mut one = Node::either(valid(&start) & valid(&(&start + (panel.width - 1))), whole, partial);
        if let Some(density) = packing.density {
            one = density.when_dense(Some(strip), one, Node::NOTHING);
        }
        let over_steps = |body| {
            let body = Node::Block([&bindings[..], &[body]].concat());
            Node::repeat_as(LoopKind::Unrolled(1), step, steps.0.into(), steps.1.into(), 1, body)
        };
        let last_strip = (Index::from(batch) + (PACKED_TOGETHER - 1)).at_most(panel.strips() - 1);
        let over_strips =
            |body| Node::repeat_as(LoopKind::Unrolled(1), strip, batch.into(), last_strip.clone(), 1, body);
        let body = if runs_across { over_steps(over_strips(one)) } else { over_strips(over_steps(one)) };
        if panel.values.is_empty() {
            return Node::NOTHING;
        }
        let work = (Index::from(steps.1) - steps.0 + 1) * (PACKED_TOGETHER * panel.width);
        self.share(is_shared, batch, panel.strips() - 1, PACKED_TOGETHER, work, body)
    }

    fn tasks(&self, tile: &Tile, [down, across]: [i64; 2], is_shared: bool, body: Node) -> Node {
        let [task, row_tasks, row_task, column_task] = [(); 4].map(|()| self.names.fresh());
        let over = |strip: Var, number: Var, count: i64, panel: &Panel, body: Node| {
            let first = Index::from(number) * count;
            Node::repeat_as(
                LoopKind::Unrolled(1),
                strip,
                first.clone(),
                (first + (count - 1)).at_most(panel.strips() - 1),
                1,
                body,
            )
        };
        let one = Node::Block(vec![
            Node::Let(column_task, Index::from(task).floor_div(row_tasks)),
            Node::Let(row_task, Index::from(task) - Index::from(column_task) * row_tasks),
            over(
                tile.strips[0],
                row_task,
                down,
                tile.rows,
                over(tile.strips[1], column_task, across, tile.columns, body),
            ),
        ]);
        let count = tile.columns.strips().at_least(0).ceil_div(across) * row_tasks;
        let side = |panel: &Panel, strips: i64| panel.strips().at_most(strips) * panel.width;
        let work = side(tile.rows, down) * side(tile.columns, across) * (Index::from(tile.steps.1) - tile.steps.0 + 1);
        Node::Block(vec![
            Node::Let(row_tasks, tile.rows.strips().at_least(1).ceil_div(down)),
            self.share(is_shared, task, count - 1, 1, work, one),
        ])
    }
}

pub struct Steps {
    /// Over the row, the column and the step.
    pub domain: Set,
    pub range: Bounds,

    /// The statement's counters in terms of the step.
    pub counters: Vec<(Var, Index)>,
    pub bindings: Vec<Node>,
}
struct Packing<'a> {
    operands: &'a Operands,
    panel: &'a Panel,
    counter: Var,
    step: Var,
    /// The first and last step of the block.
    steps: (Var, Var),
    counters: &'a [(Var, Index)],
    /// The values of the counter and the step at which some instance reads this side.
    valid: Cond,
    /// Of one vector.
    lanes: i64,
    /// Only dense strips are packed.
    density: Option<&'a Density>,
}
