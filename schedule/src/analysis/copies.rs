//! The elements that a transposed copy stands for.

use super::footprint::elements;
use crate::tree::{Copied, Piece};
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Op, Scop, Var};

/// Along the lanes of the copy, and across them.
pub const ROW: Var = Var::Counter(0);
pub const COLUMN: Var = Var::Counter(1);

impl Copied {
    /// Of the array's own elements.
    pub fn subscripts(self) -> [Var; 2] {
        if self.lanes == 0 { [ROW, COLUMN] } else { [COLUMN, ROW] }
    }
}

/// The elements of an array that the wanted accesses of some pieces touch, with each dimension as the given variable.
fn reached(scop: &Scop, pieces: &[Piece], array: usize, names: [Var; 2], wanted: fn(&Op<Access>) -> bool) -> Set {
    let parts = pieces.iter().map(|piece| elements(scop, &scop.statements[piece.statement], &piece.set, array, wanted));
    Set::union_of(parts).renamed(|var| if let Var::Later(dimension @ 0..2) = var { names[dimension] } else { var })
}

/// `{ [ROW, COLUMN] }` of the array itself, for the wanted accesses to its copy.
pub fn in_copy(scop: &Scop, pieces: &[Piece], wanted: fn(&Op<Access>) -> bool) -> Set {
    reached(scop, pieces, scop.arrays.len() - 1, [COLUMN, ROW], wanted).simplified()
}

/// Whether an access to the array itself can reach an element that is in its copy, the last array.
pub fn is_bypassed(scop: &Scop, pieces: &[Piece], copied: Copied) -> Result<bool> {
    let direct = reached(scop, pieces, copied.array, copied.subscripts(), |_| true);
    Ok(!direct.and(&in_copy(scop, pieces, |_| true)).is_empty()?)
}
