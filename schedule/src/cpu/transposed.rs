//! Works on a transposed copy of a strip of independent rows, so that the rows lie side by side in vectors.

use super::{Around, Scheduler};
use crate::Knob;
use crate::axes::Walk;
use crate::footprint::elements;
use crate::group::{Axis, Group};
use crate::piece::Piece;
use crate::tree::{Shape, Transposed, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Array, Computation, Index, Op, Scop, Statement, Storage, Type, Var};

const ROW: Var = Var::Counter(0);
const COLUMN: Var = Var::Counter(1);
const STRIP: i64 = 32;

impl Scheduler<'_> {
    /// Rows that each have a deep nest to themselves, as the right-hand sides of a solve do.
    pub(super) fn independent_rows(
        &self,
        group: &Group,
        parallel: &[(Var, Axis)],
        around: Around,
    ) -> Result<Option<Tree>> {
        let [(_, rows)] = parallel else { return Ok(None) };
        if around.is_tiled
            || group.depth() < 3
            || Walk::of(self.scop, group, rows).suits_vectors()
            || self.with_copy(group, rows).is_none()
        {
            return Ok(None);
        }
        let in_strip = |strip: &Group, around: Around| {
            self.on_transposed_copy(strip, rows, around, |this| this.group(strip, around.tiled()))
        };
        self.spread(group, rows, self.options.size(0, Knob::TransposedRows, STRIP), around, in_strip).map(Some)
    }

    /// Has `inner` schedule the strip, on a copy if its rows allow that.
    pub(super) fn on_transposed_copy(
        &self,
        strip: &Group,
        rows: &Axis,
        around: Around,
        inner: impl Fn(&Scheduler) -> Result<Tree>,
    ) -> Result<Tree> {
        let Some((mut scop, array, ty)) = self.with_copy(strip, rows) else { return inner(self) };
        let copy = scop.arrays.len() - 1;
        let [touched, written] = [|_: &_| true, Op::is_store].map(|wanted| in_copy(&scop, &strip.pieces, wanted));
        if touched.pieces()?.len() != 1 || written.pieces()?.len() != 1 || is_bypassed(&scop, &strip.pieces, array)? {
            return inner(self);
        }
        let (own, other) = (Access::new(array, vec![ROW.into(), COLUMN.into()]), vec![COLUMN.into(), ROW.into()]);
        let other = Access::new(copy, other);
        let mut mover = |elements: Set, body| -> Result<Group> {
            let time = vec![0.into(), ROW.into(), 0.into(), COLUMN.into(), 0.into()];
            scop.statements.push(Statement { depth: 2, domain: elements.to_cond()?, time, body });
            Ok(Group::unordered(vec![Piece::new(scop.statements.len() - 1, 2, elements)?]))
        };
        let inwards = mover(touched, Computation::copy(own.clone(), other.clone(), ty))?;
        let outwards = mover(written, Computation::copy(other, own, ty))?;

        self.gain("rows transposed");
        let scheduler = Scheduler { scop: &scop, ..*self };
        let moved = |group: &Group| {
            let rows = group.along(ROW, 1);
            scheduler.spread(group, &rows, self.jammed_rows(), around, |strip, _| scheduler.sink(strip, &rows))
        };
        let body = Tree::sequence(strip, vec![inner(&scheduler)?]);
        let (inwards, outwards) = (moved(&inwards)?, moved(&outwards)?);
        Ok(Tree::new(strip, Shape::Transposed(Box::new(Transposed { scop, array, inwards, body, outwards }))))
    }

    /// The region with one more array, which serves the accesses to each piece's own row of the leader's target.
    fn with_copy(&self, strip: &Group, rows: &Axis) -> Option<(Scop, usize, Type)> {
        let (store, target) = self.scop.statements[strip.pieces[strip.leader()].statement].body.stores().next()?;
        let (array, described) = (target.array, &self.scop.arrays[target.array]);
        let is_plain = |(op, access): (&Op<Access>, &Access)| {
            access.array != array || (op.guard.is_none() && op.ty == store.ty && access.subscripts.len() == 2)
        };
        if described.storage == Storage::Temporary || store.ty.bytes() != described.unit {
            return None;
        }
        let mut scop = self.scop.clone();
        for (piece, row) in strip.pieces.iter().zip(rows) {
            let body = &self.scop.statements[piece.statement].body;
            if !body.accesses().all(is_plain) {
                return None;
            }
            let redirect = |access: &Access| match &access.subscripts[..] {
                [first, column] if access.array == array && first == row => Access {
                    array: self.scop.arrays.len(),
                    subscripts: vec![column.clone(), row.clone()],
                    ..access.clone()
                },
                _ => access.clone(),
            };
            scop.statements[piece.statement].body = body.map(redirect, Index::clone);
        }
        let name = format!("{}.transposed", described.name);
        scop.arrays.push(Array { name, storage: Storage::Temporary, unit: described.unit });
        Some((scop, array, store.ty))
    }
}

/// The elements of an array that the wanted accesses of some pieces touch, with each dimension as the given variable.
fn reached(scop: &Scop, pieces: &[Piece], array: usize, names: [Var; 2], wanted: fn(&Op<Access>) -> bool) -> Set {
    let parts = pieces.iter().map(|piece| elements(scop, &scop.statements[piece.statement], &piece.set, array, wanted));
    Set::union_of(parts).renamed(|var| if let Var::Later(dimension @ 0..2) = var { names[dimension] } else { var })
}

fn in_copy(scop: &Scop, pieces: &[Piece], wanted: fn(&Op<Access>) -> bool) -> Set {
    reached(scop, pieces, scop.arrays.len() - 1, [COLUMN, ROW], wanted).simplified()
}

/// Whether an access to the array itself can reach an element that is in its copy, the last array.
pub fn is_bypassed(scop: &Scop, pieces: &[Piece], array: usize) -> Result<bool> {
    let direct = reached(scop, pieces, array, [ROW, COLUMN], |_| true);
    Ok(!direct.and(&in_copy(scop, pieces, |_| true)).is_empty()?)
}
