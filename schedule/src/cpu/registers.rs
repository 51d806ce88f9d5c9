//! Runs contractions in tiles of vector registers.

use super::{Around, Scheduler};
use crate::contraction::{Fit, Operands, Side};
use crate::group::Group;
use crate::lower::bounds::overall;
use crate::tree::{Contraction, Role, Shape, Tree};
use crate::{Knob, Options};
use polyopt_isl::{Result, Set};
use polyopt_model::{Kind, Machine, Var};

/// Below this, packing and partial tiles cost more than the original loops.
const MIN_EXTENT: i64 = 12;

impl Operands {
    /// The shape that does the most work for each load and still fits in the registers. `span` bounds the columns.
    pub fn register_tile(&self, machine: &Machine, options: &Options, span: Option<i64>) -> RegisterTile {
        let (by_row, by_column) = (self.packed(Side::Row).len() as i64, self.packed(Side::Column).len() as i64);
        let inner: Vec<_> = self
            .body
            .ops
            .iter()
            .zip(&self.sides)
            .filter(|(op, side)| **side == Side::Both && op.place().is_none())
            .collect();
        let is_one_instruction =
            inner.len() == 1 && (inner[0].0.kind != Kind::Intrinsic("fmuladd") || machine.fuses_multiply_add);
        let spare = by_row.max(1) + i64::from(!is_one_instruction) + self.packed(Side::Fixed).len() as i64;
        let lanes = machine.vector_bytes / self.slot_bytes();
        let shape = |vectors: i64| {
            let rows = ((machine.vector_registers - spare - vectors * by_column) / vectors).clamp(1, 8);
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

#[derive(Clone, Copy)]
pub struct RegisterTile {
    pub rows: i64,
    pub vectors: i64,
    pub lanes: i64,
}

impl RegisterTile {
    pub fn columns(&self) -> i64 {
        self.vectors * self.lanes
    }
}

impl Scheduler<'_> {
    pub(super) fn contraction(&self, group: &Group, around: Around) -> Result<Option<Tree>> {
        Ok(match group.as_contraction(self.scop)? {
            None => None,
            Some(Fit::Batched(axis)) => {
                Some(self.spread(group, &axis, 1, around, |body, around| self.group(body, around))?)
            }
            Some(Fit::Stepped(axis)) => {
                Some(self.looped(group, &axis, 1, Role::Sequential, |body, _| self.group(body, around))?)
            }
            Some(Fit::Whole(contraction)) => {
                let Contraction { row, column, .. } = contraction;
                let Some(operands) = Operands::of(self.scop, &group.pieces[0], row, column) else { return Ok(None) };
                let instances = Set::union_of(group.pieces.iter().map(|piece| piece.set.clone()));
                let tile = operands.register_tile(self.machine, self.options, instances.span(&column.into())?);
                self.gain(format!("{}×{} register tiles", tile.rows, tile.columns()));
                let extent = |counter: Var| Result::Ok(overall(&instances, &counter.into())?.count());
                let (rows, columns) = (extent(row)?, extent(column)?);
                let is_wide = columns.is_ge(MIN_EXTENT) | columns.is_ge(tile.columns());
                self.notes.borrow_mut().fillings.push(is_wide & (rows + columns).is_ge(2 * MIN_EXTENT));
                Some(Tree::new(group, Shape::Contraction(Contraction { is_shared: around.has_threads, ..contraction })))
            }
        })
    }
}
