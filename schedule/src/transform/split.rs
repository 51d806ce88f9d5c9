//! Index-set splitting: counters are cut where the current iteration of a loop begins and ends.

use super::refusal::Attempt;
use crate::tree::{Dimension, Group, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Index, Var};

/// Beyond this many pieces, nothing is split.
const MAX_PIECES: usize = 32;

/// The values of a counter that the current iteration of a loop stands for.
pub struct Slab {
    /// Of the tile.
    pub number: Index,
    /// -1 if the loop counts down.
    pub sign: i64,
    pub size: i64,
}

impl Slab {
    pub fn new(number: impl Into<Index>, sign: i64, size: i64) -> Slab {
        Slab { number: number.into(), sign, size }
    }

    /// Before it, inside it and after it.
    fn sides(&self, counter: Var) -> [Cond; 3] {
        let (position, first) = (Index::from(counter) * self.sign, &self.number * self.size);
        [position.is_lt(&first), position.within(&first, &first + (self.size - 1)), position.is_ge(&first + self.size)]
    }
}

impl Tree {
    /// Splits at the current iteration of its innermost loop, which has this direction and size.
    pub fn split_at_iteration(self, sign: i64, size: i64, whole: &[(Var, Dimension)]) -> Attempt<Tree> {
        let slabs = Vec::from_iter(self.counters().pop().map(|var| Slab::new(var, sign, size)));
        self.fill(|group| Ok(Tree::open(&group.split_at(&slabs, whole)?)))
    }
}

impl Group {
    /// Splits every counter that can outrun a slab, but for those of the dimensions that are to stay `whole`.
    pub fn split_at(&self, slabs: &[Slab], whole: &[(Var, Dimension)]) -> Result<Group> {
        let split = self.split(|position, piece| {
            let mut parts: Vec<Set> = vec![piece.set.clone()];
            for &counter in
                piece.free.iter().filter(|&&counter| !whole.iter().any(|(_, dim)| dim[position].uses(counter)))
            {
                let span = piece.span(&counter.into())?;
                if span.is_some_and(|span| slabs.iter().any(|slab| span <= slab.size)) {
                    continue;
                }
                for sides in slabs.iter().map(|slab| slab.sides(counter)) {
                    let all = parts.iter().flat_map(|part| sides.iter().map(|side| part.given(side)));
                    parts = all.filter(|part| part.is_empty() != Ok(true)).collect();
                }
            }
            Ok(parts)
        })?;
        Ok(if split.pieces.len() <= MAX_PIECES { split } else { self.clone() })
    }
}
