//! Works on a copy of a strip of rows or columns, in which those lie side by side in vectors. Rows are transposed for that.

use super::refusal::{Attempt, Refusal};
use crate::analysis::copies::{COLUMN, ROW, in_copy, is_bypassed};
use crate::tree::{Copied, Group, Piece, Transposed, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Array, Computation, Index, Op, Scop, Statement, Storage, Type};

/// Of what is copied, each convex. A flag or a size of 1 can make it more than one.
const MAX_PARTS: usize = 3;
const OTHER_FORM: Refusal = Refusal::OtherForm("updates of a convex part of one matrix, row by row");

/// Its three trees are open, and belong to its own region.
pub fn transpose(scop: &Scop, strip: &Group, rows: &[Index]) -> Attempt<Transposed> {
    let (mut scop, Copied { array, lanes }, ty) = with_copy(scop, strip, rows).ok_or(OTHER_FORM)?;
    let [touched, written] = [|_: &_| true, Op::is_store].map(|wanted| in_copy(&scop, &strip.pieces, wanted));
    if touched.pieces()?.len().max(written.pieces()?.len()) > MAX_PARTS
        || is_bypassed(&scop, &strip.pieces, Copied { array, lanes })?
    {
        return Err(OTHER_FORM);
    }
    if touched.is_empty()? || written.is_empty()? {
        return Err(OTHER_FORM);
    }
    let own = Access::new(array, Copied { array, lanes }.subscripts().map(Index::from).into());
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
    Ok(Transposed { scop, copied: Copied { array, lanes }, inwards, body: Tree::open(strip), outwards })
}

/// The region with one more array, which serves the accesses to each piece's own row or column of a matrix that the
/// deepest pieces update.
pub fn with_copy(original: &Scop, strip: &Group, rows: &[Index]) -> Option<(Scop, Copied, Type)> {
    let deepest = strip.pieces.iter().zip(rows).filter(|(piece, _)| piece.free.len() == strip.depth());
    let targets = deepest
        .filter_map(|(piece, row)| Some((piece, row, original.statements[piece.statement].body.stores().next()?)));
    let walks = |piece: &Piece, target: &Access| piece.free.last().is_some_and(|&innermost| target.uses(innermost));
    let (_, row, (store, target)) = targets.min_by_key(|(piece, _, (_, target))| !walks(piece, target))?;
    let lanes = usize::from(target.subscripts.get(1) == Some(row));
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
            both @ [_, _] if access.array == array && both[lanes] == *row => Access {
                array: original.arrays.len(),
                subscripts: vec![both[1 - lanes].clone(), row.clone()],
                ..access.clone()
            },
            _ => access.clone(),
        };
        scop.statements[piece.statement].body = body.map(redirect, Index::clone);
    }
    let name = format!("{}.{}", described.name, ["transposed", "strip"][lanes]);
    scop.arrays.push(Array { name, storage: Storage::Temporary, unit: described.unit });
    Some((scop, Copied { array, lanes }, store.ty))
}
