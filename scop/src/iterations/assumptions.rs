//! Collects what must hold of the parameters for a region's description to be true.

use super::parameters::Parameters;
use crate::reason::{Reason, Result};
use polyopt_isl::Set;
use polyopt_model::{Atom, Cond, Index, PARAMETER_LIMIT, SumCheck, Type, Var};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Assumptions {
    /// Values of the parameters for which the original must run.
    forbidden: Vec<Set>,
    pub sum_checks: Vec<SumCheck>,
    /// The wide parameters whose limit some step relied on.
    limited: BTreeSet<Var>,
}

/// Stands for a parameter being within `PARAMETER_LIMIT` on both sides.
pub fn limited(var: Var) -> Cond {
    Index::from(var).is_le(PARAMETER_LIMIT)
}

impl Assumptions {
    /// Assumes that `cond` holds for every point of `domain`.
    pub fn require(&mut self, parameters: &mut Parameters, domain: &Set, cond: &Cond) -> Result<()> {
        for part in parameters.linearize_cond(cond).conjuncts() {
            match part {
                _ if part.vars().first().is_some_and(|&var| *part == limited(var) && matches!(var, Var::Param(_))) => {
                    self.limit(parameters, part.vars())
                }
                _ if part.is_affine() => self.forbid(parameters, &domain.given(&!part.clone()))?,
                Cond::NonNegative(sum) => {
                    let check = SumCheck { domain: domain.to_cond()?, terms: affine_terms(sum).ok_or(Reason::Wraps)? };
                    if !self.sum_checks.contains(&check) {
                        self.sum_checks.push(check);
                    }
                }
                // Requiring more than is needed is safe.
                Cond::Any(ways) => {
                    let likely =
                        Vec::from_iter(ways.iter().filter(|way| way.is_affine() || !needs_a_negative(way)).cloned());
                    let way = likely.iter().rfind(|way| !way.is_affine()).cloned();
                    self.require(parameters, domain, &way.unwrap_or(Cond::any(likely)))?;
                }
                _ => return Err(Reason::Wraps.into()),
            }
        }
        Ok(())
    }

    fn limit(&mut self, parameters: &Parameters, vars: impl IntoIterator<Item = Var>) {
        self.limited.extend(
            vars.into_iter().filter(
                |var| matches!(var, Var::Param(param) if matches!(parameters.list[*param].ty, Type::Int(33..))),
            ),
        );
    }

    /// Assumes that the set has no points.
    pub fn forbid(&mut self, parameters: &Parameters, points: &Set) -> Result<()> {
        if points.is_empty()? {
            return Ok(());
        }
        let values = points.without_counters().simplified();
        self.limit(parameters, values.vars());
        let in_range = Set::new(&Cond::all(values.vars().into_iter().map(|var| range(parameters, var))));
        for piece in values.pieces()? {
            if piece.and(&in_range).is_empty()? || self.forbidden.iter().any(|known| piece.is_subset(known) == Ok(true))
            {
                continue;
            }
            self.forbidden.retain(|known| known.is_subset(&piece) != Ok(true));
            self.forbidden.push(piece);
        }
        Ok(())
    }

    /// Whether some point of the set has allowed parameters.
    pub fn allow_some(&self, points: &Set) -> Result<bool> {
        let mut allowed = points.without_counters();
        for forbidden in &self.forbidden {
            // A few pieces are enough to look for a witness in, and keep the work small.
            const WITNESSES: usize = 8;
            allowed = Set::union_of(allowed.minus(forbidden).pieces()?.into_iter().take(WITNESSES));
        }
        Ok(!allowed.is_empty()?)
    }

    pub fn absorb(&mut self, parameters: &Parameters, other: Assumptions) -> Result<()> {
        self.limited.extend(other.limited);
        other.forbidden.iter().try_for_each(|points| self.forbid(parameters, points))
    }

    pub fn conds(&self) -> Result<Vec<Cond>> {
        let limits = self.limited.iter().map(|&var| Ok(Index::from(var).within(-PARAMETER_LIMIT, PARAMETER_LIMIT)));
        limits.chain(self.forbidden.iter().map(|set| Ok(!set.to_cond()?))).collect()
    }
}

/// Whether it can hold only if some size or counter is negative.
fn needs_a_negative(cond: &Cond) -> bool {
    let is_negative = |sum: &Index| sum.constant_term() < 0 && sum.terms().all(|(coefficient, _)| coefficient < 0);
    cond.conjuncts().iter().any(|part| matches!(part, Cond::NonNegative(sum) if is_negative(sum)))
}

/// The values that a parameter's type and the guard allow.
pub fn range(parameters: &Parameters, var: Var) -> Cond {
    let Var::Param(param) = var else { return Cond::TRUE };
    match parameters.list[param].ty {
        Type::Int(bits @ ..=32) => Index::from(var).within(-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        _ => Index::from(var).within(-PARAMETER_LIMIT, PARAMETER_LIMIT),
    }
}

/// Writes a polynomial as a sum of products of parameters, each times something affine.
fn affine_terms(sum: &Index) -> Option<Vec<(Index, Index)>> {
    let mut terms: BTreeMap<Index, Index> = BTreeMap::new();
    for (coefficient, factors) in sum.terms() {
        let (varying, fixed): (Vec<Atom>, Vec<Atom>) = factors.iter().cloned().partition(Atom::uses_counters);
        let (factor, value) = if factors.len() <= 1 { (&[][..], factors) } else { (&fixed[..], &varying[..]) };
        let entry = terms.entry(Index::term(1, factor)).or_default();
        *entry = &*entry + Index::term(coefficient, value);
    }
    terms.values().all(Index::is_affine).then(|| terms.into_iter().collect())
}
