//! The layout of a contraction's packed operands.

use polyopt_model::{Address, Index, Type, Var};

/// One packed side. A strip holds, for each step and each value, `width` consecutive rows or columns.
pub struct Panel {
    pub buffer: usize,
    /// The positions of the packed values in the computation.
    pub values: Vec<usize>,
    pub width: i64,
    pub slot_bytes: i64,
    pub strip_bytes: Index,
    /// The most rows or columns that it holds, and those that it holds now.
    pub length: Index,
    pub first: Var,
    pub last: Var,
}

impl Panel {
    /// `step` counts from the start of the block, `lane` from the start of the strip.
    pub fn address(&self, strip: Var, step: &Index, value: usize, lane: &Index, ty: Type) -> Address {
        let slot = (step * self.values.len() as i64 + value as i64) * (self.width * self.slot_bytes);
        Address { buffer: self.buffer, offset: &self.strip_bytes * strip + slot + lane * ty.bytes() }
    }

    /// Those that it holds now.
    pub fn strips(&self) -> Index {
        (Index::from(self.last) - self.first).floor_div(self.width) + 1
    }
}
