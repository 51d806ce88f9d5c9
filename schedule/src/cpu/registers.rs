//! Runs contractions in tiles of vector registers.

use super::{Around, Scheduler};
use crate::contraction::{Fit, Operands, Side};
use crate::group::Group;
use crate::tree::{Contraction, Role, Shape, Tree};
use polyopt_isl::Result;
use polyopt_model::{Kind, Machine};

impl Operands {
    /// The shape that does the most work for each load and still fits in the registers.
    pub fn register_tile(&self, machine: &Machine) -> RegisterTile {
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
        let shapes = [2, 1, 4].into_iter().map(|vectors| {
            let rows = ((machine.vector_registers - spare - vectors * by_column) / vectors).clamp(1, 8);
            RegisterTile { rows, vectors, lanes }
        });
        let merit = |tile: &RegisterTile| {
            1000 * tile.rows * tile.vectors / (tile.rows * by_row + tile.vectors * by_column).max(1)
        };
        shapes.rev().max_by_key(merit).unwrap_or(RegisterTile { rows: 1, vectors: 1, lanes })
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
                Operands::of(self.scop, &group.pieces[0], contraction.row, contraction.column).map(|operands| {
                    let tile = operands.register_tile(self.machine);
                    self.gain(format!("{}×{} register tiles", tile.rows, tile.columns()));
                    Tree::new(group, Shape::Contraction(Contraction { is_shared: around.has_threads, ..contraction }))
                })
            }
        })
    }
}
