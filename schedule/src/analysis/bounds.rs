//! The least and greatest values of an index over a set, as expressions of the other variables.

use polyopt_isl::{Error, Result, Set};
use polyopt_model::{Cond, Index, Var};

/// Stands for the value whose bounds are sought.
pub const VALUE: Var = Var::Local(1 << 20);

pub struct Bounds {
    pub first: Index,
    pub last: Index,
    /// Where this fails, the set is empty.
    pub exists: Cond,
    /// All that `exists` and being between the bounds imply.
    pub known: Set,
}

impl Bounds {
    pub fn count(&self) -> Index {
        &self.last - &self.first + 1
    }
}

/// The lower bounds, upper bounds and other conditions that a convex condition puts on `var`.
pub fn separate(cond: &Cond, var: Var) -> (Vec<Index>, Vec<Index>, Cond) {
    let (mut lower, mut upper, mut others) = (Vec::new(), Vec::new(), Vec::new());
    for part in cond.conjuncts() {
        let sides = match part {
            Cond::NonNegative(index) if index.slope(var).is_some() => vec![index.clone()],
            Cond::Zero(index) if index.slope(var).is_some() => vec![index.clone(), -index.clone()],
            other => {
                others.push(other.clone());
                continue;
            }
        };
        for side in sides {
            let (slope, rest) = (side.coefficient(var), side.with(var, &0.into()));
            if slope > 0 { lower.push((-rest).ceil_div(slope)) } else { upper.push(rest.floor_div(-slope)) }
        }
    }
    (lower, upper, Cond::all(others))
}

pub fn greatest(values: impl IntoIterator<Item = Index>) -> Option<Index> {
    values.into_iter().reduce(|a, b| a.at_least(b))
}

pub fn least(values: impl IntoIterator<Item = Index>) -> Option<Index> {
    values.into_iter().reduce(|a, b| a.at_most(b))
}

/// The points of a box. Its sides are capped, so that a few such counts add up without overflow.
pub fn volume(sides: &[Index]) -> Index {
    let cap = 1i64 << (56 / sides.len().max(1)).min(40);
    sides.iter().fold(Index::from(1), |volume, side| volume * side.at_least(0).at_most(cap))
}

fn of_convex(set: &Set, var: Var, context: &Set) -> Result<Option<Bounds>> {
    let simple = set.gist(context).relaxed().hull();
    if simple.and(context).is_empty()? {
        return Ok(Some(Bounds { first: 0.into(), last: (-1).into(), exists: Cond::FALSE, known: Set::none() }));
    }
    let (lower, upper, exists) = separate(&simple.to_cond()?, var);
    Ok(greatest(lower).zip(least(upper)).map(|(first, last)| Bounds { first, last, exists, known: simple }))
}

/// Bounds that enclose the values of `var` in a set. They hold wherever `context` does.
pub fn bounds(values: &Set, var: Var, context: &Set) -> Result<Bounds> {
    let mut range = without_divisions(values, var, context)?;
    // Without its remainder, `i < n % 1024` would run 1023 times, whatever `n` is.
    let conds = if values.has_divisions()? { values.with_known_divisions().piece_conds()? } else { Vec::new() };
    let is_bound = |part: &Cond| part.any_index(&mut |index| index.slope(var).is_some_and(|slope| slope != 0));
    if conds.iter().flat_map(Cond::conjuncts).any(|part| part.divisions() > 0 && is_bound(part)) {
        let pieces: Vec<_> = conds.iter().map(|piece| separate(piece, var)).collect();
        let firsts: Option<Vec<_>> = pieces.iter().map(|(lower, ..)| greatest(lower.clone())).collect();
        let lasts: Option<Vec<_>> = pieces.iter().map(|(_, upper, _)| least(upper.clone())).collect();
        if let Some(first) = firsts.and_then(least).filter(|first| first.divisions() > 0) {
            range.first = range.first.at_least(first);
        }
        if let Some(last) = lasts.and_then(greatest).filter(|last| last.divisions() > 0) {
            range.last = range.last.at_most(last);
        }
    }
    Ok(range)
}

fn without_divisions(values: &Set, var: Var, context: &Set) -> Result<Bounds> {
    let values = values.relaxed().simplified();
    if let Some(bounds) = of_convex(&values.hull(), var, context)? {
        return Ok(bounds);
    }
    // No single bound holds for all pieces.
    let mut parts = Vec::new();
    for piece in values.pieces()? {
        parts.push(
            of_convex(&piece, var, context)?
                .ok_or_else(|| Error::Failed(format!("{var} has no bound in {piece:?}")))?,
        );
    }
    parts.retain(|part| !part.exists.is_false());
    let first = least(parts.iter().map(|part| part.first.clone())).unwrap_or_default();
    let last = greatest(parts.iter().map(|part| part.last.clone())).unwrap_or((-1).into());
    Ok(Bounds { first, last, exists: Cond::any(parts.into_iter().map(|part| part.exists)), known: Set::all() })
}

/// The values that an index takes, as `VALUE`.
pub fn values_of(set: &Set, index: &Index) -> Set {
    set.given(&index.equals(VALUE)).without_counters()
}

/// Bounds over all iterations of the enclosing loops, in terms of parameters alone.
pub fn overall(set: &Set, index: &Index) -> Result<Bounds> {
    bounds(&values_of(set, index).exists(|var| matches!(var, Var::Local(_)) && var != VALUE), VALUE, &Set::all())
}

/// Where a variable's values start in the current iteration, and their greatest number, if that is a constant.
pub fn short_side(values: &Set, var: Var) -> Result<Option<(Index, i64)>> {
    let (mut lower, ..) = separate(&values.hull().to_cond()?, var);
    lower.sort_by_key(|bound| std::cmp::Reverse(bound.vars().last().copied()));
    let mut sides = Vec::new();
    for first in lower {
        sides.extend(values.max(&(Index::from(var) - &first))?.map(|reach| (first, reach + 1)));
    }
    Ok(sides.into_iter().min_by_key(|side| side.1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remainder_stays_in_the_bound() -> Result<()> {
        polyopt_isl::set_budget(1_000_000);
        let (size, counter) = (Var::Param(0), Var::Local(0));
        let start = Index::from(size).modulo(1 << 32);
        let range = bounds(&Set::new(&Index::from(counter).within(&start, &start + 9)), counter, &Set::all())?;
        let at = |bound: &Index| bound.with(size, &((1 << 32) + 5).into()).as_constant();
        assert_eq!((at(&range.first), at(&range.last)), (Some(5), Some(14)));
        Ok(())
    }
}
