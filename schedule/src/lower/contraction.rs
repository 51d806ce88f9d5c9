//! The loops around a contraction's register tiles: blocks of steps, packing, and the tasks that threads share.
//!
//! For each block of steps, a panel of rows and then each panel of columns are packed into strips as wide as a register
//! tile. A task keeps some column strips in the second-level cache while row strips stream past, and walks along the target's rows.

use super::packing::Packing;
use super::panel::Panel;
use super::tile::Tile;
use super::{Lowering, malformed};
use crate::analysis::bounds::{Bounds, VALUE, bounds, overall, separate, values_of};
use crate::analysis::contraction::{Operands, Side, instances_of};
use crate::analysis::narrow::Grouped;
use crate::cost::cpu::{COLUMN_TASKS_PER_THREAD, PACKED_ROWS, PACKED_TOGETHER};
use crate::tree::{Blocking, Contraction, Piece};
use polyopt_isl::{Result, Set};
use polyopt_model::{Buffer, Cond, Index, LoopKind, Node, Var};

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

        let (operands, group) = match operands.grouped(&instances, [row, column], self.machine)? {
            Some(Grouped { operands, size, requires }) => {
                self.requires.push(requires);
                (operands, size)
            }
            None => (operands, 1),
        };
        let exists = instances.without_counters().simplified().gist(context);
        let context = context.and(&instances.without_counters().hull());

        let (step, block) = (self.names.fresh(), self.names.fresh());
        let steps = self.flatten(&instances, contraction, (step, group), &context)?;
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
        let is_by_row = group == 1 && self.lies_along_steps(&operands, Side::Row, row, &contraction.steps);
        // With all columns in one task, rows are packed just before their use, and into the same few pages.
        let fits_one_task = extent(&instances, column)?.is_le(shape.columns() * task[1])
            & tasks_across.equals(1)
            & Cond::from(operands.condition.is_none());
        let few = (Index::from(self.machine.l1_bytes / 2 / shape.rows / operands.slot_bytes()).floor_div(&longest))
            .at_least(if is_by_row { 1 } else { PACKED_TOGETHER });
        let row_strips = Index::select(fits_one_task, few, (PACKED_ROWS / shape.rows).into());
        let mut begun = steps.contain(block);
        let (mut panels, mut packings, mut skipping) = (Vec::<Panel>::new(), Vec::new(), None);
        for (side, counter, other, width, strips) in [
            (Side::Row, row, column, shape.rows, row_strips),
            (Side::Column, column, row, shape.columns(), tasks_across * task[1]),
        ] {
            let range = bounds(&values_of(&domain, &counter.into()).exists(|var| var == step), VALUE, &context)?;
            let length = extent(&instances, counter)?.ceil_div(width).at_most(strips).at_least(1) * width;
            let by_row = (is_by_row && side == Side::Row).then_some(shape.lanes);
            let panel = self.panel(&operands, side, width, [length, longest.clone()], by_row);
            if side == Side::Row {
                skipping = self.skipping(&operands, contraction, (step, &steps), &panel, &context)?;
            }
            let in_range = Index::from(counter).within(&range.first, &range.last) & steps.contain(step);
            let valid =
                steps.domain.exists(|var| var == other).simplified().gist(&context.given(&in_range)).to_cond()?;
            begun = begun & Index::from(counter).is_ge(&range.first);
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
            // A single panel of columns serves all panels of rows.
            let is_needed = match &packings[..] {
                [(Bounds { first, .. }, _)] if skipping.is_none() => {
                    range.count().is_gt(&panel.length) | Index::from(panels[0].first).equals(first)
                }
                _ => Cond::TRUE,
            };
            packings.push((range, self.pack(&pack, is_shared).only_if(is_needed)));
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
            cells: domain.exists(|var| var == step).simplified().gist(&context.given(&begun)).to_cond()?,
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

    /// In one block of at most `depth`.
    fn most_steps(&self, instances: &Set, contraction: &Contraction, depth: i64) -> Result<Index> {
        contraction.steps.iter().try_fold(Index::from(1), |steps, &(counter, _)| {
            Ok((steps * extent(instances, counter)?.at_least(1).at_most(depth)).at_most(depth))
        })
    }

    /// `by_row` has the lanes of a vector, if each row's steps are to lie side by side.
    fn panel(
        &mut self,
        operands: &Operands,
        side: Side,
        width: i64,
        [length, steps]: [Index; 2],
        by_row: Option<i64>,
    ) -> Panel {
        let (values, slot_bytes) = (operands.packed(side), operands.slot_bytes());
        let lane_bytes = by_row.map(|lanes| steps.ceil_div(lanes) * (lanes * slot_bytes));
        let strip_bytes = lane_bytes.clone().unwrap_or(steps * slot_bytes) * (values.len() as i64 * width);
        let name = if side == Side::Row { "packed_rows" } else { "packed_columns" }.into();
        let bytes = length.floor_div(width) * &strip_bytes;
        let buffer = self.add_buffer(Buffer::Heap { name, bytes, sharing: self.sharing() });
        let [first, last] = [(); 2].map(|()| self.names.fresh());
        Panel { buffer, values, width, slot_bytes, lane_bytes, strip_bytes, length, first, last }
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
