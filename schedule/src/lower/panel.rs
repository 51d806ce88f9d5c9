//! The layout of a contraction's packed operands.

use polyopt_model::{Address, Index, Type, Var};

/// One packed side. A strip holds, for each step and each value, `width` consecutive rows or columns.
pub struct Panel {
    pub buffer: usize,
    /// The positions of the packed values in the computation.
    pub values: Vec<usize>,
    pub width: i64,
    pub slot_bytes: i64,
    /// If present, a strip holds all steps of one row after another instead, so many bytes apart.
    pub lane_bytes: Option<Index>,
    pub strip_bytes: Index,
    /// The most rows or columns that it holds, and those that it holds now.
    pub length: Index,
    pub first: Var,
    pub last: Var,
}

impl Panel {
    /// `step` counts from the start of the block, `lane` from the start of the strip.
    pub fn address(&self, strip: Var, step: &Index, value: usize, lane: &Index, ty: Type) -> Address {
        let place = match &self.lane_bytes {
            Some(bytes) => (lane + value as i64 * self.width) * bytes + step * ty.bytes(),
            None => {
                (step * self.values.len() as i64 + value as i64) * (self.width * self.slot_bytes) + lane * ty.bytes()
            }
        };
        Address { buffer: self.buffer, offset: &self.strip_bytes * strip + place }
    }

    /// The addresses at one step from which all others of a strip lie a constant distance.
    pub fn starts(&self, strip: Var, step: &Index, types: impl Fn(usize) -> Type) -> Vec<Address> {
        let (values, lanes) = if self.lane_bytes.is_some() { (usize::MAX, self.width) } else { (1, 1) };
        let places =
            self.values.iter().enumerate().take(values).flat_map(|value| (0..lanes).map(move |lane| (value, lane)));
        places.map(|((number, &value), lane)| self.address(strip, step, number, &lane.into(), types(value))).collect()
    }

    /// Those that it holds now.
    pub fn strips(&self) -> Index {
        (Index::from(self.last) - self.first).floor_div(self.width) + 1
    }
}
