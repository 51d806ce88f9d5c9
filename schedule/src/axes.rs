//! Searches for loop directions of a group: among its counters, and in the source's order.

use crate::dependences::Dependence;
use crate::group::{Axis, Group};
use crate::piece::Piece;
use polyopt_isl::Result;
use polyopt_model::{Access, Index, Scop, Var};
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

/// How a statement walks through memory when one counter moves.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Walk {
    /// Accesses that jump, with stores counted twice.
    pub scattered: usize,
    /// Accesses that stay on one element.
    pub fixed: usize,
    /// Accesses that go to the next element.
    pub consecutive: usize,
}

impl Walk {
    /// Over the deepest pieces. An access that misses some of their loops is reused from the cache, and does not count.
    pub fn of(scop: &Scop, group: &Group, axis: &[Index]) -> Walk {
        let mut walk = Walk::default();
        for (piece, position) in group.pieces.iter().zip(axis).filter(|(piece, _)| piece.free.len() == group.depth()) {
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
                    .map(|s| piece.resolve(s).stride(counter).and_then(|s| s.as_constant()))
                    .collect();
                let span = op.ty.bytes() / scop.arrays[access.array].unit;
                match strides.split_last() {
                    _ if strides.iter().all(|&stride| stride == Some(0)) => walk.fixed += 1,
                    Some((Some(last), outer))
                        if last.abs() == span && outer.iter().all(|&stride| stride == Some(0)) =>
                    {
                        walk.consecutive += 1
                    }
                    _ => walk.scattered += 1 + usize::from(op.is_store()),
                }
            }
        }
        walk
    }

    /// Along one counter of a single piece.
    pub fn along(scop: &Scop, piece: &Piece, counter: Var) -> Walk {
        Walk::of(scop, &Group::unordered(vec![piece.clone()]), &[counter.into()])
    }

    pub fn suits_vectors(self) -> bool {
        self.scattered == 0 || self.scattered < self.consecutive
    }
}

impl Group {
    /// An axis on which the piece at `leader` has the given position, and every other piece one of its counters.
    pub fn extend_axis(&self, scop: &Scop, leader: usize, position: &Index, demand: Demand) -> Result<Option<Axis>> {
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
            Search { group: self, scop, demand, order, axis: vec![Index::default(); self.pieces.len()], retries: 0 };
        search.axis[leader] = position.clone();
        Ok((search.fits(0)? && search.place(1)?).then_some(search.axis))
    }

    /// One for each counter of the leader that has one, outermost first.
    pub fn parallel_axes(&self, scop: &Scop) -> Result<Vec<(Var, Axis)>> {
        let mut axes = Vec::new();
        for &counter in &self.pieces[self.leader()].free {
            axes.extend(
                self.extend_axis(scop, self.leader(), &counter.into(), Demand::Parallel)?.map(|axis| (counter, axis)),
            );
        }
        Ok(axes)
    }

    /// An axis along a counter of the leader, in the direction in which the source runs it.
    pub fn forward_axis(&self, scop: &Scop, counter: Var) -> Result<Option<Axis>> {
        let sign = scop.statements[self.pieces[self.leader()].statement].direction(counter);
        self.extend_axis(scop, self.leader(), &(Index::from(counter) * sign), Demand::Forward)
    }

    /// The source's loops that all pieces are in, outermost first, without those that are fixed.
    pub fn source_axes(&self, scop: &Scop) -> Vec<Axis> {
        let times: Vec<&[Index]> = self.pieces.iter().map(|piece| &scop.statements[piece.statement].time[..]).collect();
        let is_shared = |level: &usize| {
            times.iter().all(|time| time.len() > 2 * level + 1 && time[2 * level] == times[0][2 * level])
        };
        let axes = (0..)
            .take_while(is_shared)
            .map(|level| times.iter().map(|time| time[2 * level + 1].clone()).collect::<Axis>());
        axes.filter(|axis| self.varies_along(axis)).collect()
    }
}

struct Search<'a> {
    group: &'a Group,
    scop: &'a Scop,
    demand: Demand,
    order: Vec<usize>,
    axis: Axis,
    retries: usize,
}

impl Search<'_> {
    fn place(&mut self, step: usize) -> Result<bool> {
        let Some(&piece) = self.order.get(step) else { return Ok(true) };
        for candidate in self.candidates(piece) {
            self.axis[piece] = candidate;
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
        let sign = self.axis[leader].terms().next().map_or(1, |(coefficient, _)| coefficient.signum());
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
        let wanted = uses(&self.group.pieces[leader], &self.axis[leader]);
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
                    Demand::Parallel => d.pairs.implies(&d.distance(&self.axis).equals(0))?,
                    Demand::Forward => d.commutes || d.pairs.implies(&d.distance(&self.axis).is_ge(0))?,
                })
        })
    }
}
