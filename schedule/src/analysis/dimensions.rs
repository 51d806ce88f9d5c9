//! Searches for schedule dimensions of a group: among its counters, and in the source's order.

use crate::tree::{Dependence, Dimension, Group, Piece};
use polyopt_isl::Result;
use polyopt_model::{Index, Scop, Var};
use std::collections::BTreeSet;

/// How many wrong guesses one search may make.
const MAX_RETRIES: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    /// No dependence crosses from one position to another.
    Parallel,
    /// No dependence goes backwards.
    Forward,
}

impl Group {
    /// A dimension on which the piece at `leader` has the given position, and every other piece one of its counters.
    pub fn extend_dim(
        &self,
        scop: &Scop,
        leader: usize,
        position: &Index,
        demand: Demand,
    ) -> Result<Option<Dimension>> {
        // Pieces are taken next to those already placed, so that a wrong guess shows at once.
        let mut order = vec![leader];
        while order.len() < self.pieces.len() {
            let left = || (0..self.pieces.len()).filter(|piece| !order.contains(piece));
            let is_tied = |piece: &usize| {
                self.dependences.iter().any(|d| {
                    (d.source == *piece && order.contains(&d.sink)) || (d.sink == *piece && order.contains(&d.source))
                })
            };
            order.extend(left().find(is_tied).or(left().next()));
        }
        let mut search =
            Search { group: self, scop, demand, order, dim: vec![Index::default(); self.pieces.len()], retries: 0 };
        search.dim[leader] = position.clone();
        Ok((search.fits(0)? && search.place(1)?).then_some(search.dim))
    }

    /// One for each counter of the leader that has one, outermost first.
    pub fn parallel_dims(&self, scop: &Scop) -> Result<Vec<(Var, Dimension)>> {
        let mut dims = Vec::new();
        for &counter in &self.pieces[self.leader()].free {
            dims.extend(
                self.extend_dim(scop, self.leader(), &counter.into(), Demand::Parallel)?.map(|dim| (counter, dim)),
            );
        }
        Ok(dims)
    }

    /// A dimension along a counter of the leader, in the direction in which the source runs it.
    pub fn forward_dim(&self, scop: &Scop, counter: Var) -> Result<Option<Dimension>> {
        let sign = scop.statements[self.pieces[self.leader()].statement].direction(counter);
        self.extend_dim(scop, self.leader(), &(Index::from(counter) * sign), Demand::Forward)
    }

    /// Whether all pieces cover the same positions, so that one loop needs no test inside.
    pub fn has_one_range(&self, dim: &[Index]) -> Result<bool> {
        let at = self.names.fresh();
        let mut ranges = self
            .pieces
            .iter()
            .zip(dim)
            .map(|(piece, position)| piece.set.given(&position.equals(at)).without_counters());
        let Some(first) = ranges.next() else { return Ok(true) };
        ranges.try_fold(true, |all, range| Ok(all && range.equals(&first)?))
    }

    /// 1 if a dimension runs up the leader's first counter in it, -1 if down.
    pub fn direction(&self, dim: &[Index]) -> i64 {
        dim[self.leader()].terms().find(|(_, factors)| !factors.is_empty()).map_or(1, |term| term.0.signum())
    }

    /// The positions of the pieces, divided as at the first place where the source has them apart.
    pub fn source_parts(&self, scop: &Scop) -> Vec<Vec<usize>> {
        let place =
            |piece: usize, level: usize| scop.statements[self.pieces[piece].statement].time.get(level)?.as_constant();
        let all = || 0..self.pieces.len();
        let mut levels =
            (0..=self.pieces.iter().map(|piece| piece.counters().count()).max().unwrap_or(0)).map(|depth| 2 * depth);
        let level = levels.find(|&level| all().any(|piece| place(piece, level) != place(0, level))).unwrap_or(0);
        let places = BTreeSet::from_iter(all().map(|piece| place(piece, level)));
        places.into_iter().map(|at| all().filter(|&piece| place(piece, level) == at).collect()).collect()
    }

    /// The source's loops that all pieces are in, outermost first, without those that are fixed.
    pub fn source_dims(&self, scop: &Scop) -> Vec<Dimension> {
        let times: Vec<&[Index]> = self.pieces.iter().map(|piece| &scop.statements[piece.statement].time[..]).collect();
        let is_shared = |level: &usize| {
            times.iter().all(|time| time.len() > 2 * level + 1 && time[2 * level] == times[0][2 * level])
        };
        let dims = (0..)
            .take_while(is_shared)
            .map(|level| times.iter().map(|time| time[2 * level + 1].clone()).collect::<Dimension>());
        dims.filter(|dim| self.varies_along(dim)).collect()
    }
}

struct Search<'a> {
    group: &'a Group,
    scop: &'a Scop,
    demand: Demand,
    order: Vec<usize>,
    dim: Dimension,
    retries: usize,
}

impl Search<'_> {
    fn place(&mut self, step: usize) -> Result<bool> {
        let Some(&piece) = self.order.get(step) else { return Ok(true) };
        for candidate in self.candidates(piece) {
            self.dim[piece] = candidate;
            if self.fits(step)? && self.place(step + 1)? {
                return Ok(true);
            }
            self.retries += 1;
            if self.retries > MAX_RETRIES + 2 * self.order.len() {
                break;
            }
        }
        Ok(false)
    }

    /// The counters of a piece, in the leader's direction; first those that index the same dimensions as the leader's.
    fn candidates(&self, piece: usize) -> Vec<Index> {
        let (leader, piece) = (self.order[0], &self.group.pieces[piece]);
        let sign = self.dim[leader].terms().next().map_or(1, |(coefficient, _)| coefficient.signum());
        let uses = |piece: &Piece, position: &Index| -> BTreeSet<(usize, usize, bool)> {
            let accesses = self.scop.statements[piece.statement].body.accesses();
            let subscripts = accesses.flat_map(|(op, access)| {
                access.subscripts.iter().enumerate().map(|(n, subscript)| ((access.array, n, op.is_store()), subscript))
            });
            subscripts
                .filter(|(_, subscript)| position.vars().iter().any(|&var| subscript.uses(var)))
                .map(|(used, _)| used)
                .collect()
        };
        let wanted = uses(&self.group.pieces[leader], &self.dim[leader]);
        let mut candidates: Vec<Index> = piece.counters().map(|counter| Index::from(counter) * sign).collect();
        candidates.sort_by_cached_key(|candidate| {
            let used = uses(piece, candidate);
            let shares_a_dimension = used.iter().any(|a| wanted.iter().any(|b| (a.0, a.1) == (b.0, b.1)));
            (
                !shares_a_dimension,
                std::cmp::Reverse(used.intersection(&wanted).count()),
                !piece.varies(candidate),
                used.len(),
            )
        });
        if self.demand == Demand::Forward {
            // An update may need the element just before its own, so that the others run a step ahead.
            let shifted: Vec<Index> =
                [-1, 1].iter().flat_map(|shift| candidates.iter().map(move |candidate| candidate + *shift)).collect();
            candidates.extend(shifted);
        }
        candidates
    }

    /// Whether the piece of this step agrees with those before it.
    fn fits(&self, step: usize) -> Result<bool> {
        let (piece, placed) = (self.order[step], &self.order[..=step]);
        let is_new = |d: &&Dependence| {
            (d.source == piece && placed.contains(&d.sink)) || (d.sink == piece && placed.contains(&d.source))
        };
        self.group.dependences.iter().filter(is_new).try_fold(true, |all, d| {
            Ok(all
                && match self.demand {
                    Demand::Parallel => d.is_level(&self.dim)?,
                    Demand::Forward => d.commutes || d.is_forward(&self.dim)?,
                })
        })
    }
}

/// The dimension across a band's members. Points with the same position on it are independent.
pub fn diagonal(band: &[Dimension]) -> Dimension {
    let pieces = band.first().map_or(0, Vec::len);
    (0..pieces).map(|piece| band.iter().map(|dim| dim[piece].clone()).sum::<Index>()).collect()
}
