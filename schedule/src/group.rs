//! Pieces that are scheduled together, with the dependences that no enclosing loop carries.

use crate::dependences::Dependence;
use crate::piece::Piece;
use crate::prepare::follower;
use crate::prepare::reductions::updates_one_element;
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Index, Scop, Var};
use std::collections::BTreeSet;

/// A loop direction: for each piece, the function of its counters that says where an instance lies along it.
pub type Axis = Vec<Index>;

#[derive(Clone, Default)]
pub struct Group {
    /// In the order of the source.
    pub pieces: Vec<Piece>,
    /// Their ends are positions in `pieces`.
    pub dependences: Vec<Dependence>,
}

/// The instances whose place on an axis falls into tile number `tile`.
pub fn in_tile(position: &Index, size: i64, tile: impl Into<Index>) -> Cond {
    let first = tile.into() * size;
    if size == 1 { position.equals(first) } else { position.within(&first, &first + (size - 1)) }
}

impl Dependence {
    /// How far the sink lies beyond the source.
    pub fn distance(&self, axis: &[Index]) -> Index {
        axis[self.sink].later() - &axis[self.source]
    }
}

impl Group {
    /// All of a region. A statement whose domain has a few convex parts becomes that many pieces.
    pub fn whole(scop: &Scop, dependences: &[Dependence]) -> Result<Group> {
        const MAX_PARTS: usize = 3;
        let pieces = scop.statements.iter().enumerate().map(|(n, statement)| {
            let fixed = statement.counters().filter_map(|counter| Some(follower(statement, counter)?.equals(counter)));
            Ok(Piece::new(n, statement.depth, Set::new(&statement.domain))?.given(&Cond::all(fixed.take(1))))
        });
        let group = Group { pieces: pieces.collect::<Result<_>>()?, dependences: dependences.to_vec() };
        group.split(|_, piece| {
            let (mut parts, mut rest) = (Vec::new(), piece.set.clone());
            for part in piece.set.pieces()? {
                parts.extend(rest.and(&part).simplified().pieces()?);
                rest = rest.minus(&part);
            }
            let are_disjoint = parts.len() == piece.set.pieces()?.len();
            Ok(if are_disjoint && (2..=MAX_PARTS).contains(&parts.len()) { parts } else { vec![piece.set.clone()] })
        })
    }

    /// Loops that vary nothing. For walks whose order does not matter.
    pub fn unordered(pieces: Vec<Piece>) -> Group {
        Group { pieces, dependences: Vec::new() }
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
            dependences.extend(pairs.trimmed()?.map(|pairs| Dependence { pairs, ..dependence.clone() }));
        }
        Ok(Group { pieces, dependences })
    }

    /// One iteration of a loop over tiles of an axis.
    pub fn iteration(&self, axis: &[Index], size: i64, var: Var) -> Result<Group> {
        self.given(|piece| in_tile(&axis[piece], size, var))
    }

    /// Replaces each piece by disjoint parts of it.
    pub fn split(&self, parts: impl Fn(usize, &Piece) -> Result<Vec<Set>>) -> Result<Group> {
        let (mut group, mut origins) = (Group::default(), Vec::new());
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
                    group.dependences.extend(pairs.trimmed()?.map(|pairs| Dependence {
                        source,
                        sink,
                        pairs,
                        commutes: dependence.commutes,
                    }));
                }
            }
        }
        Ok(group)
    }

    /// The pieces at these positions.
    pub fn select(&self, positions: &[usize]) -> Group {
        let new = |old: usize| positions.iter().position(|&position| position == old);
        let inside = |d: &Dependence| Some(Dependence { source: new(d.source)?, sink: new(d.sink)?, ..d.clone() });
        Group {
            pieces: positions.iter().map(|&n| self.pieces[n].clone()).collect(),
            dependences: self.dependences.iter().filter_map(inside).collect(),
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

    /// Whether no dependence goes backwards along the axis.
    pub fn is_forward(&self, axis: &[Index]) -> Result<bool> {
        self.dependences
            .iter()
            .filter(|d| !d.commutes)
            .try_fold(true, |all, d| Ok(all && d.pairs.implies(&d.distance(axis).is_ge(0))?))
    }

    /// Whether even the updates that may be reordered go forwards along all of these axes.
    pub fn keeps_all_along(&self, band: &[Axis]) -> Result<bool> {
        self.dependences.iter().filter(|dependence| dependence.commutes).try_fold(true, |all, d| {
            Ok(all && d.pairs.implies(&Cond::all(band.iter().map(|axis| d.distance(axis).is_ge(0))))?)
        })
    }

    pub fn is_parallel(&self, axis: &[Index]) -> Result<bool> {
        self.dependences.iter().try_fold(true, |all, d| Ok(all && d.pairs.implies(&d.distance(axis).equals(0))?))
    }

    /// The positions of the pieces with a dependence from one place on the axis to another, and of all that need them.
    pub fn tied_along(&self, axis: &[Index]) -> Result<Vec<usize>> {
        let mut tied = BTreeSet::new();
        for dependence in &self.dependences {
            if !dependence.pairs.implies(&dependence.distance(axis).equals(0))? {
                tied.extend([dependence.source, dependence.sink]);
            }
        }
        while let Some(next) = self.dependences.iter().find(|d| tied.contains(&d.source) && !tied.contains(&d.sink)) {
            tied.insert(next.sink);
        }
        Ok(tied.into_iter().collect())
    }

    /// The axis along one counter of every piece.
    pub fn along(&self, counter: Var, sign: i64) -> Axis {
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

    /// Whether it is one statement that updates one element, in any order.
    pub fn is_reduction(&self, scop: &Scop) -> bool {
        updates_one_element(scop, &self.pieces) && self.dependences.iter().all(|dependence| dependence.commutes)
    }

    pub fn varies_along(&self, axis: &[Index]) -> bool {
        self.pieces.iter().zip(axis).any(|(piece, position)| piece.varies(position))
    }
}

pub fn pick(axis: &[Index], positions: &[usize]) -> Axis {
    positions.iter().map(|&position| axis[position].clone()).collect()
}

/// Cuts every counter that can outrun a tile where the current tiles begin and end.
/// A tile is its variable, its direction and its size.
pub fn cut_at(group: &Group, tiles: &[(Var, i64, i64)]) -> Result<Group> {
    cut_beside(group, tiles, &[])
}

/// The same, but for the counters of these parallel axes, where a cut frees nothing.
pub fn cut_beside(group: &Group, tiles: &[(Var, i64, i64)], parallel: &[(Var, Axis)]) -> Result<Group> {
    let tiles: Vec<_> = tiles.iter().map(|&(var, sign, size)| (var.into(), sign, size)).collect();
    cut_at_tiles(group, &tiles, parallel)
}

/// The same, for tiles whose numbers are any indices.
pub fn cut_at_tiles(group: &Group, tiles: &[(Index, i64, i64)], parallel: &[(Var, Axis)]) -> Result<Group> {
    const MAX_PIECES: usize = 32;
    let cut = group.split(|position, piece| {
        let mut parts: Vec<Set> = vec![piece.set.clone()];
        for &counter in
            piece.free.iter().filter(|&&counter| !parallel.iter().any(|(_, axis)| axis[position].uses(counter)))
        {
            let span = piece.span(&counter.into())?;
            if span.is_some_and(|span| tiles.iter().any(|tile| span <= tile.2)) {
                continue;
            }
            for &(ref number, sign, size) in tiles {
                let (position, first) = (Index::from(counter) * sign, number * size);
                let sides: [Cond; 3] = [
                    position.is_lt(&first),
                    position.within(&first, &first + (size - 1)),
                    position.is_ge(&first + size),
                ];
                let all = parts.iter().flat_map(|part| sides.iter().map(|side| part.given(side)));
                parts = all.filter(|part| part.is_empty() != Ok(true)).collect();
            }
        }
        Ok(parts)
    })?;
    Ok(if cut.pieces.len() <= MAX_PIECES { cut } else { group.clone() })
}
