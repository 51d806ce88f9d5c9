//! Works on a transposed copy of a strip of rows, so that the rows lie side by side in vectors.

use super::refusal::{Attempt, Refusal};
use crate::analysis::copies::{COLUMN, ROW, in_copy, is_bypassed};
use crate::tree::{Group, Piece, Transposed, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Array, Computation, Index, Op, Scop, Statement, Storage, Type};

/// Of what is copied, each convex. A flag or a size of 1 can make it more than one.
const MAX_PARTS: usize = 3;
const OTHER_FORM: Refusal = Refusal::OtherForm("updates of a convex part of one matrix, row by row");

/// Its three trees are open, and belong to its own region.
pub fn transpose(scop: &Scop, strip: &Group, rows: &[Index]) -> Attempt<Transposed> {
    let (mut scop, array, ty) = with_copy(scop, strip, rows).ok_or(OTHER_FORM)?;
    let [touched, written] = [|_: &_| true, Op::is_store].map(|wanted| in_copy(&scop, &strip.pieces, wanted));
    if touched.pieces()?.len().max(written.pieces()?.len()) > MAX_PARTS || is_bypassed(&scop, &strip.pieces, array)? {
        return Err(OTHER_FORM);
    }
    if touched.is_empty()? || written.is_empty()? {
        return Err(OTHER_FORM);
    }
    let own = Access::new(array, vec![ROW.into(), COLUMN.into()]);
    let copy = Access::new(scop.arrays.len() - 1, vec![COLUMN.into(), ROW.into()]);
    let mut mover = |elements: Set, body| -> Result<Tree> {
        let time = vec![0.into(), ROW.into(), 0.into(), COLUMN.into(), 0.into()];
        scop.statements.push(Statement { depth: 2, domain: elements.to_cond()?, time, body });
        let parts =
            strip.beside(vec![Piece::new(scop.statements.len() - 1, 2, elements)?]).in_convex_parts(MAX_PARTS)?;
        Ok(Tree::open(&parts))
    };
    let inwards = mover(touched, Computation::copy(own.clone(), copy.clone(), ty))?;
    let outwards = mover(written, Computation::copy(copy, own, ty))?;
    Ok(Transposed { scop, array, inwards, body: Tree::open(strip), outwards })
}

/// The region with one more array, which serves the accesses to each piece's own row of the leader's target.
pub fn with_copy(original: &Scop, strip: &Group, rows: &[Index]) -> Option<(Scop, usize, Type)> {
    let (store, target) = original.statements[strip.pieces[strip.leader()].statement].body.stores().next()?;
    let (array, described) = (target.array, &original.arrays[target.array]);
    let is_plain = |(op, access): (&Op<Access>, &Access)| {
        access.array != array
            || (op.guard.is_none() && op.data_argument().is_none() && op.ty == store.ty && access.subscripts.len() == 2)
    };
    if described.storage == Storage::Temporary || store.ty.bytes() != described.unit {
        return None;
    }
    let mut scop = original.clone();
    for (piece, row) in strip.pieces.iter().zip(rows) {
        let body = &original.statements[piece.statement].body;
        if !body.accesses().all(is_plain) {
            return None;
        }
        let redirect = |access: &Access| match &access.subscripts[..] {
            [first, column] if access.array == array && first == row => {
                Access { array: original.arrays.len(), subscripts: vec![column.clone(), row.clone()], ..access.clone() }
            }
            _ => access.clone(),
        };
        scop.statements[piece.statement].body = body.map(redirect, Index::clone);
    }
    let name = format!("{}.transposed", described.name);
    scop.arrays.push(Array { name, storage: Storage::Temporary, unit: described.unit });
    Some((scop, array, store.ty))
}
