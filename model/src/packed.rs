//! Operations on narrow integers that lie side by side in one lane.

use crate::Type;

/// Sums have a third operand, to which they add one term for each pair of elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Packed {
    /// The differences of signed 16-bit elements. It is no sum.
    SubtractI16,
    /// Products, as x86's `pmaddwd`.
    DotI16,
    /// As VNNI's `vpdpbusd`.
    DotU8ByI8,
    /// As NEON's `sdot` and `udot`.
    DotI8,
    DotU8,
    /// Absolute differences, as x86's `psadbw`.
    DistanceU8,
}

impl Packed {
    pub fn lane(self) -> Type {
        Type::Int(if self == Packed::DistanceU8 { 64 } else { 32 })
    }

    pub fn element(self) -> Type {
        Type::Int(if matches!(self, Packed::SubtractI16 | Packed::DotI16) { 16 } else { 8 })
    }

    /// In one lane.
    pub fn elements(self) -> i64 {
        self.lane().bytes() / self.element().bytes()
    }

    /// Whether the elements of its first and of its second operand have a sign.
    pub fn signs(self) -> [bool; 2] {
        match self {
            Packed::SubtractI16 | Packed::DotI16 | Packed::DotI8 => [true, true],
            Packed::DotU8ByI8 => [false, true],
            Packed::DotU8 | Packed::DistanceU8 => [false, false],
        }
    }
}
