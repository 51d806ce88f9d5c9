//! Reads a user's times, one coordinate after another, as sequences and loops.

use crate::options::Order;
use crate::tree::{Dimension, Group, Piece};
use polyopt_isl::{Result, Set};
use polyopt_model::{Atom, Index, Var, gcd};
use std::collections::BTreeSet;

/// Stands for a division whose value is asked for.
const QUOTIENT: Var = Var::Local(1 << 21);

/// A group, and for each piece the coordinates of its time that are still to be followed.
#[derive(Clone)]
pub struct Times {
    pub group: Group,
    times: Vec<Vec<Index>>,
}

pub enum Step {
    /// The times say no more, and the rest of the order is ours to choose.
    Open,
    Sequence(Vec<Times>),
    Loop(Level),
}

/// A loop over tiles of a dimension.
pub struct Level {
    pub dim: Dimension,
    pub size: i64,
    rest: Vec<Vec<Index>>,
}

impl Times {
    pub fn start(whole: &Group, order: &Order) -> Result<Times> {
        let cases = |piece: &Piece| order.times[piece.statement].iter();
        let group = whole.split(|_, piece| Ok(cases(piece).map(|case| piece.set.given(&case.0)).collect()))?;
        let mut times = Vec::new();
        for piece in &group.pieces {
            let fits = cases(piece).map(|case| piece.set.admits(&case.0)).collect::<Result<Vec<_>>>()?;
            times
                .push(cases(piece).zip(fits).find(|found| found.1).map(|(case, _)| case.1.clone()).unwrap_or_default());
        }
        Ok(Times { group, times })
    }

    pub fn step(&self) -> Result<Step> {
        for level in 0..self.times.iter().map(Vec::len).min().unwrap_or(0) {
            let pieces = self.group.pieces.iter().zip(&self.times);
            let positions = pieces.map(|(piece, time)| simplest(piece, &time[level])).collect::<Result<Dimension>>()?;
            let shift = positions[0].filter(|factors| !factors.iter().any(Atom::uses_counters));
            let positions: Dimension = positions.iter().map(|position| position - &shift).collect();
            let rest: Vec<Vec<Index>> = self.times.iter().map(|time| time[level + 1..].to_vec()).collect();
            let Some(places) = positions.iter().map(Index::as_constant).collect::<Option<Vec<i64>>>() else {
                let (dim, size) = as_tiles(&positions);
                return Ok(Step::Loop(Level { dim, size, rest }));
            };
            let part = |place: &i64| {
                let here: Vec<usize> = (0..places.len()).filter(|&piece| places[piece] == *place).collect();
                Times {
                    group: self.group.select(&here),
                    times: here.iter().map(|&piece| rest[piece].clone()).collect(),
                }
            };
            if places.iter().any(|&place| place != 0) {
                return Ok(Step::Sequence(BTreeSet::from_iter(&places).into_iter().map(part).collect()));
            }
        }
        Ok(Step::Open)
    }

    /// This loop and those directly inside it, as long as each passes the test.
    pub fn band(&self, most: usize, test: impl Fn(&Level) -> Result<bool>) -> Result<Vec<Level>> {
        let (mut band, mut inside) = (Vec::new(), self.clone());
        while band.len() < most
            && let Step::Loop(level) = inside.step()?
            && test(&level)?
        {
            inside.times.clone_from(&level.rest);
            band.push(level);
        }
        Ok(band)
    }
}

impl Level {
    /// The times inside one iteration.
    pub fn inside(&self, iteration: &Group) -> Result<Times> {
        // In a wavefront, the last tile's number follows from the others'.
        let tighten = |piece: &Piece| match piece.set.has_divisions()? {
            true => piece.narrowed_to(piece.set.tightened()),
            false => Ok(piece.clone()),
        };
        let pieces = iteration.pieces.iter().map(tighten).collect::<Result<_>>()?;
        Ok(Times { group: Group { pieces, ..iteration.clone() }, times: self.rest.clone() })
    }

    fn numbers(&self) -> Dimension {
        self.dim.iter().map(|position| position.floor_div(self.size)).collect()
    }

    pub fn is_parallel(&self, group: &Group) -> Result<bool> {
        Ok(group.varies_along(&self.dim) && (group.is_parallel(&self.dim)? || group.is_parallel(&self.numbers())?))
    }

    /// Whether it steps through the one counter that is left in each piece.
    pub fn is_innermost(&self, group: &Group) -> bool {
        let is_row = |(piece, position): (&Piece, &Index)| matches!(piece.free[..], [counter] if position.slope(counter).is_some_and(|slope| slope.abs() == 1));
        self.size == 1 && group.pieces.iter().zip(&self.dim).all(is_row)
    }
}

/// Without the counters and the tile numbers that the loops around the piece fix.
fn simplest(piece: &Piece, position: &Index) -> Result<Index> {
    piece.resolve(position).rewrite(&mut |factor| {
        if factor.divisions() == 0 || !factor.uses_counters() {
            return Ok(factor);
        }
        let probed: Set = piece.set.given(&factor.equals(QUOTIENT));
        Ok(probed.solve(QUOTIENT, |var| matches!(var, Var::Counter(_)))?.unwrap_or(factor))
    })
}

/// Sees tiles of 32 in `floor(i / 32)` and in `i - i mod 32`.
fn as_tiles(positions: &[Index]) -> (Dimension, i64) {
    let scale = positions.iter().fold(0, |scale, position| gcd(scale, position.content()));
    let positions: Dimension =
        positions.iter().map(|position| position.exact_div(scale).unwrap_or(position.clone())).collect();
    let is_division = |factors: &[Atom]| matches!(factors, [atom @ Atom::Div(..)] if atom.uses_counters());
    let size = positions.iter().flat_map(Index::terms).find_map(|(_, factors)| match factors {
        [Atom::Div(_, divisor)] if is_division(factors) => divisor.as_constant(),
        _ => None,
    });
    let point = |position: &Index, size: i64| {
        let whole = position.filter(|factors| !is_division(factors)) * size;
        match position.filter(is_division).terms().collect::<Vec<_>>()[..] {
            [] => Some(whole),
            [(sign @ (1 | -1), [Atom::Div(dividend, divisor)])] if divisor.as_constant() == Some(size) => {
                Some(whole + &**dividend * sign + if sign < 0 { size - 1 } else { 0 })
            }
            _ => None,
        }
    };
    let tiles = size.and_then(|size| Some((positions.iter().map(|at| point(at, size)).collect::<Option<_>>()?, size)));
    tiles.unwrap_or((positions, 1))
}
