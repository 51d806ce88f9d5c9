//! How far accesses move in memory from one iteration to the next.

use crate::tree::Piece;
use polyopt_model::{Access, Index, Scop, Storage, Var};

/// The accesses of some statements, counted by their stride along a dimension.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Strides {
    /// Accesses that jump, with stores counted twice.
    pub scattered: usize,
    /// Accesses that stay on one element.
    pub fixed: usize,
    /// Accesses that go to the next element.
    pub consecutive: usize,
}

impl Strides {
    /// Over the deepest pieces. An access that misses some of their loops is reused from the cache, and does not count.
    pub fn of(scop: &Scop, pieces: &[Piece], dim: &[Index]) -> Strides {
        let (mut counts, depth) = (Strides::default(), pieces.iter().map(|piece| piece.free.len()).max().unwrap_or(0));
        for (piece, position) in pieces.iter().zip(dim).filter(|(piece, _)| piece.free.len() == depth) {
            let Some(counter) = piece.free.iter().copied().rfind(|&var| piece.resolve(position).uses(var)) else {
                continue;
            };
            let body = &scop.statements[piece.statement].body;
            let loops = |access: &Access| {
                piece.free.iter().filter(|&&var| access.subscripts.iter().any(|s| piece.resolve(s).uses(var))).count()
            };
            for (op, access) in body.accesses().filter(|(_, access)| loops(access) >= piece.free.len().min(2)) {
                let strides: Vec<_> = access
                    .subscripts
                    .iter()
                    // A temporary has no room for a dimension that is fixed.
                    .filter(|s| scop.arrays[access.array].storage != Storage::Temporary || piece.varies(s))
                    .map(|s| piece.resolve(s).stride(counter).and_then(|s| s.as_constant()))
                    .collect();
                let span = op.ty.bytes() / scop.arrays[access.array].unit;

                match strides.split_last() {
                    _ if op.data_argument().is_some_and(|value| body.depends_on(value, |own| own.uses(counter))) => {
                        counts.scattered += 1 + usize::from(op.is_store())
                    }
                    _ if strides.iter().all(|&stride| stride == Some(0)) => counts.fixed += 1,
                    Some((Some(last), outer))
                        if last.abs() == span && outer.iter().all(|&stride| stride == Some(0)) =>
                    {
                        counts.consecutive += 1
                    }
                    _ => counts.scattered += 1 + usize::from(op.is_store()),
                }
            }
        }
        counts
    }

    /// Along one counter of a single piece.
    pub fn along(scop: &Scop, piece: &Piece, counter: Var) -> Strides {
        Strides::of(scop, std::slice::from_ref(piece), &[counter.into()])
    }

    pub fn suits_vectors(self) -> bool {
        self.scattered == 0 || self.scattered < self.consecutive
    }
}
