//! Asks isl's scheduler for the dimensions of a group that may be tiled together.

use crate::tree::{Dependence, Dimension, Group, Piece};
use polyopt_isl::{Result, Set, outer_band};
use polyopt_model::{Cond, Index, Scop, Var};

/// isl's scheduler takes much longer than the rest on groups with more pieces or loops.
const MAX_BAND_PIECES: usize = 12;
const MAX_BAND_DEPTH: usize = 5;
/// A constant above this is a size, and one within `NEAR` of it is the same size with an offset.
const MIN_SIZE: i64 = 64;
const NEAR: i64 = 16;
const MAX_SIZES: usize = 4;

impl Group {
    /// Independent dimensions that are all forward, and may therefore be tiled.
    pub fn permutable_band(&self, scop: &Scop) -> Result<Vec<Dimension>> {
        let is_large =
            |piece: &Piece| piece.counters().count() > MAX_BAND_DEPTH || piece.set.vars().len() > 2 * MAX_BAND_DEPTH;
        if self.pieces.len() > MAX_BAND_PIECES || self.pieces.iter().any(is_large) {
            return Ok(Vec::new());
        }
        let band = |domain: &dyn Fn(&Piece) -> Result<Set>,
                    pairs: &dyn Fn(&Dependence) -> Result<Set>|
         -> Result<Vec<Dimension>> {
            let statements =
                self.pieces.iter().map(|piece| Ok((scop.statements[piece.statement].depth, domain(piece)?)));
            let ordered = self.dependences.iter().filter(|dependence| !dependence.commutes);
            let pairs =
                ordered.map(|d| Ok(polyopt_isl::Dependence { source: d.source, sink: d.sink, pairs: pairs(d)? }));
            let (statements, pairs) = (statements.collect::<Result<Vec<_>>>()?, pairs.collect::<Result<Vec<_>>>()?);
            Ok(outer_band(&statements, &pairs)?.into_iter().filter(|dim| self.varies_along(dim)).collect())
        };
        // The scheduler's time grows steeply with the constraints. On boxes, the distances alone are usually enough.
        let couples = |index: &Index| index.vars().iter().filter(|var| matches!(var, Var::Counter(_))).count() > 1;
        if self
            .pieces
            .iter()
            .all(|piece| piece.set.to_cond().is_ok_and(|cond| !cond.any_index(&mut |index| couples(index))))
        {
            let loosened =
                |set: Set| set.exists(|var| matches!(var, Var::Param(_) | Var::Local(_))).relaxed().simplified();
            let distances = |d: &Dependence| {
                Ok(loosened(d.pairs.gist(&self.pieces[d.source].set.and(&self.pieces[d.sink].set.later()).hull())))
            };
            let unbounded = band(&|piece| Ok(loosened(piece.set.equalities())), &distances)?;
            if unbounded.len() == self.depth() {
                return Ok(unbounded);
            }
        }
        let sizes = Sizes::of(scop, &self.pieces)?;
        if !sizes.values.is_empty() {
            let domain = |piece: &Piece| sizes.named(&piece.set);
            let pairs = |d: &Dependence| {
                let ends = domain(&self.pieces[d.source])?.and(&domain(&self.pieces[d.sink])?.later());
                Ok(sizes.named(&d.pairs)?.and(&ends))
            };
            let general = band(&domain, &pairs)?;
            if general.len() > 1 {
                return Ok(general.iter().map(|dim| dim.iter().map(|at| sizes.restored(at)).collect()).collect());
            }
        }
        band(&|piece| Ok(piece.set.clone()), &|d| Ok(d.pairs.clone()))
    }
}

/// Constant sizes as parameters. To isl, a distance that a constant bounds is a short one, and worth a skew.
struct Sizes {
    first_parameter: usize,
    values: Vec<i64>,
}

impl Sizes {
    fn of(scop: &Scop, pieces: &[Piece]) -> Result<Sizes> {
        let mut sizes = Sizes { first_parameter: scop.parameters.len(), values: Vec::new() };
        for piece in pieces {
            piece.set.to_cond()?.any_index(&mut |bound| {
                let value = bound.constant_term().saturating_abs();
                sizes.values.extend((value > MIN_SIZE && sizes.near(value).is_none()).then_some(value));
                sizes.values.len() >= MAX_SIZES
            });
        }
        Ok(sizes)
    }

    fn parameters(&self) -> impl Iterator<Item = (Var, i64)> {
        (self.first_parameter..).map(Var::Param).zip(self.values.iter().copied())
    }

    fn near(&self, constant: i64) -> Option<(Var, i64)> {
        self.parameters().find(|(_, value)| (constant.saturating_abs() - value).abs() <= NEAR)
    }

    /// The same set where the parameters have their values, and others like it for greater ones.
    fn named(&self, set: &Set) -> Result<Set> {
        let mut named = |bound: &Index| match self.near(bound.constant_term()) {
            Some((size, value)) => bound + (Index::from(size) - value) * bound.constant_term().signum(),
            None => bound.clone(),
        };
        let are_large = Cond::all(self.parameters().map(|(size, value)| Index::from(size).is_ge(value)));
        Ok(Set::new(&(set.to_cond()?.map(&mut named) & are_large)))
    }

    fn restored(&self, index: &Index) -> Index {
        index.substitute(&|var| self.parameters().find(|(size, _)| *size == var).map(|(_, value)| value.into()))
    }
}
