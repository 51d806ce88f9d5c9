//! Pieces that are scheduled together, with the dependences that no enclosing loop carries.

use super::dependence::Dependence;
use super::piece::{Piece, follower};
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Index, Scop, Var};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

/// A schedule dimension: for each piece, the function of its counters that says where an instance lies along it.
pub type Dimension = Vec<Index>;

/// Hands out the variables of one plan. Its clones share one count.
#[derive(Clone, Default)]
pub struct Names(Rc<Cell<usize>>);

impl Names {
    pub fn fresh(&self) -> Var {
        Var::Local(self.0.replace(self.0.get() + 1))
    }
}

#[derive(Clone)]
pub struct Group {
    /// In the order of the source.
    pub pieces: Vec<Piece>,
    /// Their ends are positions in `pieces`.
    pub dependences: Vec<Dependence>,
    pub names: Names,
}

/// The instances whose place on a dimension falls into tile number `tile`.
pub fn in_tile(position: &Index, size: i64, tile: impl Into<Index>) -> Cond {
    let first = tile.into() * size;
    if size == 1 { position.equals(first) } else { position.within(&first, &first + (size - 1)) }
}

impl Group {
    /// All of a region. A statement whose domain has a few convex parts becomes that many pieces.
    pub fn whole(scop: &Scop, dependences: &[Dependence], names: &Names) -> Result<Group> {
        const MAX_PARTS: usize = 3;
        let pieces = scop.statements.iter().enumerate().map(|(n, statement)| {
            let fixed = statement
                .counters()
                .filter(|_| scop.pinned.is_empty())
                .filter_map(|counter| Some(follower(statement, counter)?.equals(counter)));
            Ok(Piece::new(n, statement.depth, Set::new(&statement.domain))?.given(&Cond::all(fixed.take(1))))
        });
        let group =
            Group { pieces: pieces.collect::<Result<_>>()?, dependences: dependences.to_vec(), names: names.clone() };
        group.in_convex_parts(if scop.pinned.is_empty() { MAX_PARTS } else { MAX_PARTS + 1 })
    }

    /// With each piece that has up to so many convex parts split into those.
    pub fn in_convex_parts(&self, most: usize) -> Result<Group> {
        self.split(|_, piece| {
            let (mut parts, mut rest) = (Vec::new(), piece.set.clone());
            for part in piece.set.pieces()? {
                parts.extend(rest.and(&part).simplified().pieces()?);
                rest = rest.minus(&part);
            }
            let are_disjoint = parts.len() == piece.set.pieces()?.len();
            Ok(if are_disjoint && (2..=most).contains(&parts.len()) { parts } else { vec![piece.set.clone()] })
        })
    }

    /// The same pieces, for where their order is settled or does not matter.
    pub fn unordered(&self) -> Group {
        self.beside(self.pieces.clone())
    }

    /// Other pieces of the same region, with no dependences.
    pub fn beside(&self, pieces: Vec<Piece>) -> Group {
        Group { pieces, dependences: Vec::new(), names: self.names.clone() }
    }

    /// The most counters that vary in one piece.
    pub fn depth(&self) -> usize {
        self.pieces.iter().map(|piece| piece.free.len()).max().unwrap_or(0)
    }

    /// The position of the first deepest piece.
    pub fn leader(&self) -> usize {
        self.pieces.iter().position(|piece| piece.free.len() == self.depth()).unwrap_or(0)
    }

    /// The instances that satisfy a condition for their piece.
    pub fn given(&self, cond: impl Fn(usize) -> Cond) -> Result<Group> {
        let conds: Vec<Cond> = (0..self.pieces.len()).map(cond).collect();
        let pieces = self.pieces.iter().zip(&conds).map(|(piece, cond)| piece.given(cond)).collect();
        let mut dependences = Vec::new();
        for dependence in &self.dependences {
            let pairs = dependence
                .pairs
                .given(&(conds[dependence.source].clone() & conds[dependence.sink].map(&mut Index::later)));
            dependences.extend(dependence.narrowed_to(&pairs)?);
        }
        Ok(Group { dependences, ..self.beside(pieces) })
    }

    /// The same, without the pieces that have no such instance.
    pub fn part_where(&self, cond: impl Fn(usize) -> Cond) -> Result<Group> {
        let mut part = self.given(cond)?;
        part.pieces.iter_mut().for_each(|piece| piece.set = piece.set.simplified());
        let are_empty = part.pieces.iter().map(|piece| piece.set.is_empty()).collect::<Result<Vec<_>>>()?;
        Ok(part.select(&Vec::from_iter((0..are_empty.len()).filter(|&piece| !are_empty[piece]))))
    }

    /// One iteration of a loop over tiles of a dimension.
    pub fn iteration(&self, dim: &[Index], size: i64, var: Var) -> Result<Group> {
        self.given(|piece| in_tile(&dim[piece], size, var))
    }

    /// Any one iteration of such a loop, to see what it would leave inside, and the loop's variable.
    pub fn probe(&self, dim: &[Index], size: i64) -> Result<(Group, Var)> {
        let var = self.names.fresh();
        Ok((self.iteration(dim, size, var)?, var))
    }

    /// Replaces each piece by disjoint parts of it.
    pub fn split(&self, parts: impl Fn(usize, &Piece) -> Result<Vec<Set>>) -> Result<Group> {
        let (mut group, mut origins) = (self.beside(Vec::new()), Vec::new());
        for (position, piece) in self.pieces.iter().enumerate() {
            let parts = parts(position, piece)?;
            let is_whole = parts.len() == 1;
            for part in parts {
                if is_whole || !part.is_empty()? {
                    group.pieces.push(if is_whole { piece.clone() } else { piece.narrowed_to(part.simplified())? });
                    origins.push((position, is_whole));
                }
            }
        }
        for dependence in &self.dependences {
            let parts_of = |old: usize| origins.iter().enumerate().filter(move |(_, origin)| origin.0 == old);
            for (source, &(_, source_is_whole)) in parts_of(dependence.source) {
                let from = if source_is_whole {
                    dependence.pairs.clone()
                } else {
                    dependence.pairs.and(&group.pieces[source].set)
                };
                if !source_is_whole && from.is_empty()? {
                    continue;
                }
                for (sink, &(_, sink_is_whole)) in parts_of(dependence.sink) {
                    let pairs = if sink_is_whole { from.clone() } else { from.and(&group.pieces[sink].set.later()) };
                    group.dependences.extend(dependence.between(source, sink).narrowed_to(&pairs)?);
                }
            }
        }
        Ok(group)
    }

    /// The pieces at these positions.
    pub fn select(&self, positions: &[usize]) -> Group {
        let new = |old: usize| positions.iter().position(|&position| position == old);
        let inside = |d: &Dependence| Some(d.between(new(d.source)?, new(d.sink)?));
        Group {
            pieces: positions.iter().map(|&n| self.pieces[n].clone()).collect(),
            dependences: self.dependences.iter().filter_map(inside).collect(),
            names: self.names.clone(),
        }
    }

    /// The pieces of several components.
    pub fn join(&self, components: &[Vec<usize>]) -> Group {
        let mut positions = components.concat();
        positions.sort();
        self.select(&positions)
    }

    /// The positions of pieces that depend on each other in a cycle, each set in an order in which they can run.
    pub fn components(&self) -> Vec<Vec<usize>> {
        let count = self.pieces.len();
        let mut reaches: Vec<Vec<bool>> = (0..count).map(|from| (0..count).map(|to| from == to).collect()).collect();
        self.dependences.iter().filter(|d| !d.commutes).for_each(|d| reaches[d.source][d.sink] = true);
        for via in 0..count {
            let onwards = reaches[via].clone();
            reaches
                .iter_mut()
                .filter(|row| row[via])
                .for_each(|row| row.iter_mut().zip(&onwards).for_each(|(cell, &on)| *cell |= on));
        }
        let (mut left, mut components): (Vec<usize>, Vec<Vec<usize>>) = ((0..count).collect(), Vec::new());
        while let Some(&ready) =
            left.iter().find(|&&piece| left.iter().all(|&other| !reaches[other][piece] || reaches[piece][other]))
        {
            let (component, rest) = left.iter().partition(|&&other| reaches[other][ready]);
            components.push(component);
            left = rest;
        }
        components
    }

    /// The same, with each pair of pieces in one.
    pub fn components_with(&self, pairs: &[(usize, usize)]) -> Vec<Vec<usize>> {
        let mut tied = self.clone();
        let ties = pairs.iter().flat_map(|&(first, second)| [(first, second), (second, first)]);
        tied.dependences.extend(ties.map(|(source, sink)| Dependence::new(source, sink, Set::none(), false)));
        tied.components()
    }

    /// The components as groups.
    pub fn parts(&self) -> Vec<Group> {
        self.components().iter().map(|component| self.select(component)).collect()
    }

    /// Whether no dependence goes backwards along the dimension.
    pub fn is_forward(&self, dim: &[Index]) -> Result<bool> {
        self.dependences.iter().filter(|d| !d.commutes).try_fold(true, |all, d| Ok(all && d.is_forward(dim)?))
    }

    /// Whether even the updates that may be reordered go forwards along all of these dimensions.
    pub fn keeps_all_along(&self, band: &[Dimension]) -> Result<bool> {
        self.dependences
            .iter()
            .filter(|dependence| dependence.commutes)
            .try_fold(true, |all, d| Ok(all && d.implies(Cond::all(band.iter().map(|dim| d.distance(dim).is_ge(0))))?))
    }

    pub fn is_parallel(&self, dim: &[Index]) -> Result<bool> {
        self.dependences.iter().try_fold(true, |all, d| Ok(all && d.is_level(dim)?))
    }

    /// The positions of the pieces with a dependence from one place on the dimension to another, and of all that need them.
    pub fn tied_along(&self, dim: &[Index]) -> Result<Vec<usize>> {
        let mut tied = BTreeSet::new();
        for dependence in &self.dependences {
            if !dependence.is_level(dim)? {
                tied.extend([dependence.source, dependence.sink]);
            }
        }
        while let Some(next) = self.dependences.iter().find(|d| tied.contains(&d.source) && !tied.contains(&d.sink)) {
            tied.insert(next.sink);
        }
        Ok(tied.into_iter().collect())
    }

    /// The dimension along one counter of every piece.
    pub fn along(&self, counter: Var, sign: i64) -> Dimension {
        vec![Index::from(counter) * sign; self.pieces.len()]
    }

    /// Whether the group is simple enough to be cut into many parts. Divisions make isl slow on each of them.
    pub fn is_regular(&self) -> Result<bool> {
        const MAX_PAIRS: usize = 96;
        let mut conds = Vec::new();
        for set in self.dependences.iter().map(|dependence| &dependence.pairs) {
            conds.extend(set.piece_conds()?);
        }
        Ok(conds.len() <= MAX_PAIRS && conds.iter().all(|cond| cond.divisions() == 0))
    }

    pub fn varies_along(&self, dim: &[Index]) -> bool {
        self.pieces.iter().zip(dim).any(|(piece, position)| piece.varies(position))
    }
}

pub fn pick(dim: &[Index], positions: &[usize]) -> Dimension {
    positions.iter().map(|&position| dim[position].clone()).collect()
}
