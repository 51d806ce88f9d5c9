//! The ways in which a group can be scheduled for a CPU.

use crate::Knob;

/// In the order in which they are tried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    Confinement,
    Fusion,
    RegisterTiles,
    PartialSums,
    ShortRows,
    StepBlocks,
    Split,
    Transposing,
    CacheTiles,
    Sequential,
    Lanes,
}

impl Strategy {
    pub fn switch(self) -> Option<Knob> {
        match self {
            Strategy::Fusion => Some(Knob::Fusion),
            Strategy::RegisterTiles => Some(Knob::RegisterTiles),
            Strategy::StepBlocks => Some(Knob::StepBlocks),
            Strategy::Transposing => Some(Knob::Transposing),
            Strategy::CacheTiles => Some(Knob::CacheTiles),
            _ => None,
        }
    }

    /// Why it fits, for `polyopt explain`.
    pub fn reason(self) -> &'static str {
        match self {
            Strategy::Confinement => {
                "they share a temporary whose copies for all iterations would outgrow the arrays. Their common loop \
                 stays outermost."
            }
            Strategy::Fusion => {
                "they pass over the same matrix or temporary. They take it a strip of rows at a time, so that it is fetched once."
            }
            Strategy::RegisterTiles => {
                "each element is updated again and again from a value of its row and a value of its column, and from \
                 nothing that these updates write. A tile of elements can stay in registers."
            }
            Strategy::PartialSums => {
                "the terms of this long sum may be reordered, so lanes and threads each take a part."
            }
            Strategy::ShortRows => {
                "the rows are too short for vectors. The loops keep their order, for LLVM to unroll."
            }
            Strategy::StepBlocks => {
                "each step needs the step before, so this is no plain product. Within a block of steps, though, what lies \
                 off the diagonal only reads finished rows and columns. It is cut off there and scheduled apart."
            }
            Strategy::Split => {
                "only the row and the column of the current step tie the iterations together. Cut there, the rest is parallel."
            }
            Strategy::Transposing => {
                "the rows are independent, but each is a recurrence. On a transposed copy, vectors can run across the rows."
            }
            Strategy::CacheTiles => {
                "no dependence goes backwards along these axes, so they may be tiled. A tile uses its data again \
                 while that is in the cache."
            }
            Strategy::Sequential => {
                "no loop is parallel. The outer loop runs in order, and is the one that leaves the best loops inside."
            }
            Strategy::Lanes => {
                "some loop carries no dependence. The one with the fewest jumps in memory goes innermost, as vectors."
            }
        }
    }
}
