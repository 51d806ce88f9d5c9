//! The names of the recipes for a CPU.

use crate::knobs::Knob;

/// In the order in which they are tried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recipe {
    Phases,
    Exits,
    StorageContraction,
    Chain,
    Fusion,
    Border,
    RegisterTiles,
    PartialSums,
    ShortRows,
    StepBlocks,
    Strips,
    Split,
    Transposing,
    CacheTiles,
    Sequential,
    Stencil,
    Lanes,
}

impl Recipe {
    /// The knob that rules it out.
    pub fn switch(self) -> Option<Knob> {
        match self {
            Recipe::Chain | Recipe::Fusion => Some(Knob::Fusion),
            Recipe::RegisterTiles => Some(Knob::RegisterTiles),
            Recipe::StepBlocks | Recipe::Strips => Some(Knob::StepBlocks),
            Recipe::Transposing => Some(Knob::Transposing),
            Recipe::CacheTiles => Some(Knob::CacheTiles),
            _ => None,
        }
    }

    /// Why it fits, for `polyopt explain`.
    pub fn reason(self) -> &'static str {
        match self {
            Recipe::Phases => {
                "the data may end the steps, or picks rows to exchange. Each block of steps first settles that, on a copy of its \
                 panel. The rest waits until then, and is affine."
            }
            Recipe::Exits => "an inner loop ends on its data. It stays whole, and lanes run around it.",
            Recipe::StorageContraction => {
                "they share a temporary whose copies for all iterations would outgrow the arrays. Their common loop \
                 stays outermost."
            }
            Recipe::Chain => {
                "each reads its neighbours in what the ones before it wrote. It follows them by a few rows, while those are in \
                 the cache."
            }
            Recipe::Fusion => {
                "they pass over the same matrix or temporary. They take it a strip of rows at a time, so that it is fetched once."
            }
            Recipe::RegisterTiles => {
                "each element is updated again and again from a value of its row and a value of its column, and from \
                 nothing that these updates write. A tile of elements can stay in registers."
            }
            Recipe::PartialSums => {
                "the terms of this long sum may be reordered, so lanes and threads each take a part."
            }
            Recipe::Border => "these are the few cells at an edge, where a window is cut off or wraps around.",
            Recipe::ShortRows => "the rows are too short for vectors. The loops keep their order, for LLVM to unroll.",
            Recipe::StepBlocks => {
                "each step needs the step before, so this is no plain product. Within a block of steps, though, what lies \
                 off the diagonal only reads finished rows and columns. It is split off there and scheduled apart."
            }
            Recipe::Strips => {
                "each step sums down the columns that are left, and then updates them. A strip of columns takes a block of \
                 steps while it is in the cache, and each update shares a pass with the next step's sums."
            }
            Recipe::Stencil => "neighbouring rows load the same vectors, so several go through one loop.",
            Recipe::Split => {
                "only the row and the column of the current step tie the iterations together. Split there, the rest is parallel."
            }
            Recipe::Transposing => {
                "the rows are independent, but each is a recurrence. On a transposed copy, vectors can run across the rows."
            }
            Recipe::CacheTiles => {
                "no dependence goes backwards along these dimensions, so they may be tiled. A tile uses its data again \
                 while that is in the cache."
            }
            Recipe::Sequential => {
                "no loop is parallel. The outer loop runs in order, and is the one that leaves the best loops inside."
            }
            Recipe::Lanes => {
                "some loop carries no dependence. The one with the fewest jumps in memory goes innermost, as vectors."
            }
        }
    }
}
