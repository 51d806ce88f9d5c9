//! Runs contractions in tiles of vector registers.

use super::context::{Around, CpuRecipes};
use crate::analysis::contraction::{Fit, Operands, Side, instances_of};
use crate::cost::cpu::{L1_BYTES_PER_STEP, MAX_REGISTER_ROWS, TASK_STRIPS};
use crate::knobs::Knob;
use crate::options::Options;
use crate::transform::{Attempt, Refusal::DoesNotFit};
use crate::tree::{Blocking, Contraction, Dimension, Group, RegisterTile, Tree};
use polyopt_model::{Kind, Machine, Packed, Var};

impl CpuRecipes<'_> {
    pub(super) fn contraction(&self, group: &Group, _: &[(Var, Dimension)], around: Around) -> Attempt<Tree> {
        match group.as_contraction(self.scop)?.ok_or(DoesNotFit)? {
            Fit::Batched(dim) => self.finish(around.spread(group, &dim, 1)?, around.shared()),
            Fit::Stepped(dim) => self.finish(Tree::open(group).iterate(&dim)?, around),
            Fit::Whole(contraction) => {
                let blocking = self.blocking(group, &contraction, around)?;
                let change = format!("{}×{} register tiles", blocking.registers.rows, blocking.registers.columns());
                Tree::open(group).noting(change).pack(self.scop, Some(blocking))
            }
        }
    }

    /// A strip of rows stays in the first-level cache, and a task's columns fill half of the second.
    fn blocking(&self, group: &Group, contraction: &Contraction, around: Around) -> Attempt<Blocking> {
        let operands =
            Operands::of(self.scop, &group.pieces[0], contraction.row, contraction.column).ok_or(DoesNotFit)?;
        let instances = instances_of(&group.pieces)?;
        let grouped = operands.grouped(&instances, [contraction.row, contraction.column], self.machine)?;
        let operands = grouped.map_or(operands, |grouped| grouped.operands);
        let registers = operands.register_tile(self.machine, self.options, instances.span(&contraction.column.into())?);

        let [by_row, by_column] = [Side::Row, Side::Column].map(|side| operands.packed(side).len().max(1) as i64);
        let usual = self.machine.l1_bytes / L1_BYTES_PER_STEP * 8 / operands.slot_bytes() / by_row.max(by_column);
        let most = contraction.most_steps(&instances)?.unwrap_or(i64::MAX);
        let steps = self.options.size(0, Knob::PackedSteps, usual).min(most).max(1);

        let strip_bytes = steps * by_column * registers.columns() * operands.slot_bytes();
        let across = self.choose(Knob::TaskColumns, (self.machine.l2_bytes / 2 / strip_bytes).max(1));
        let down = match self.options.tile_size(1) {
            Some(rows) => (rows + registers.rows - 1) / registers.rows,
            None => self.choose(Knob::TaskRows, TASK_STRIPS),
        };
        Ok(Blocking { registers, steps, task: [down, across], is_shared: around.has_threads })
    }
}

impl Operands {
    /// The shape that does the most work for each load and still fits in the registers. `span` bounds the columns.
    fn register_tile(&self, machine: &Machine, options: &Options, span: Option<i64>) -> RegisterTile {
        let (by_row, by_column) = (self.packed(Side::Row).len() as i64, self.packed(Side::Column).len() as i64);
        let inner: Vec<_> = self
            .body
            .ops
            .iter()
            .zip(&self.sides)
            .filter(|(op, side)| **side == Side::Both && op.place().is_none())
            .collect();
        let is_one_instruction = matches!(&inner[..], [(op, _)] if match op.kind {
            Kind::Intrinsic("fmuladd") => machine.fuses_multiply_add,
            Kind::Packed(sum) => !matches!(sum, Packed::DotI16 | Packed::DistanceU8),
            _ => true,
        });
        let spare = by_row.max(1) + i64::from(!is_one_instruction) + self.packed(Side::Fixed).len() as i64;
        let lanes = machine.vector_bytes / self.slot_bytes();
        let shape = |vectors: i64| {
            let rows = ((machine.vector_registers - spare - vectors * by_column) / vectors).clamp(1, MAX_REGISTER_ROWS);
            RegisterTile { rows, vectors, lanes }
        };
        let merit = |tile: &RegisterTile| {
            let full = 1000 * tile.rows * tile.vectors / (tile.rows * by_row + tile.vectors * by_column).max(1);
            match span.filter(|&span| span < 16 * lanes) {
                // A partial tile goes through a copy, and costs as much as two.
                Some(span) => {
                    full * span / (span / tile.columns() + 2 * (span % tile.columns()).min(1)).max(1) / tile.columns()
                }
                // Columns stream from the second-level cache. With many registers, three vectors of them beat four.
                None if tile.vectors == if machine.vector_registers >= 32 { 4 } else { 3 } => 0,
                None => full,
            }
        };
        let best = [3, 4, 1, 2].into_iter().max_by_key(|&vectors| merit(&shape(vectors)));
        shape(options.choices.choose(Knob::TileVectors, best.unwrap_or(1)))
    }
}
