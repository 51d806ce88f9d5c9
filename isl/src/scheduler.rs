//! isl's scheduler, as a source of loops that may be tiled.

use crate::convert::c_name;
use crate::raw::{BAND_NODE, IN, SET, UnionMap, UnionSet, attempt, ctx};
use crate::{Error, Result, Set};
use polyopt_model::{Cond, Index, Var};
use std::collections::BTreeSet;

/// The scheduler's share of a budget.
const OPERATIONS: u64 = 150_000;
/// The product of a dependence's distinct coefficients. Beyond it, cutting planes make numbers so long that a few
/// operations take seconds, and no band with small coefficients is to be expected.
const MAX_STEEPNESS: u64 = 96;

/// Pairs of instances that must keep their order: `Var::Counter`s of `source`, then `Var::Later`s of `sink`.
#[derive(Clone, Debug)]
pub struct Dependence {
    pub source: usize,
    pub sink: usize,
    pub pairs: Set,
}

/// The outermost band of isl's schedule for statements given by their depth and domain: for each member
/// of the band, a function of each statement's counters. No dependence goes backwards along any member.
/// The result is empty if there is no schedule, or if it does not begin with such a band.
pub fn outer_band(statements: &[(usize, Set)], dependences: &[Dependence]) -> Result<Vec<Vec<Index>>> {
    for dependence in dependences {
        if steepness(&dependence.pairs.to_cond()?) > MAX_STEEPNESS {
            return Ok(Vec::new());
        }
    }
    let name = |statement: usize| c_name(format!("S{statement}"));
    let vars = |statement: usize, kind: fn(usize) -> Var| (0..statements[statement].0).map(kind).collect::<Vec<_>>();
    let domain = |s: usize| statements[s].1.tuple_of(&vars(s, Var::Counter)).tuple_named(&name(s)).into_union();

    let requirements = || {
        let (mut validity, mut proximity) = (UnionMap::empty(ctx()), UnionMap::empty(ctx()));
        for Dependence { source, sink, pairs } in dependences {
            let both = pairs.tuple_of(&[vars(*source, Var::Counter), vars(*sink, Var::Later)].concat());
            let map = both.into_range().move_dims(IN, 0, SET, 0, statements[*source].0 as u32);
            let map = map.tuple_named(IN, &name(*source)).tuple_named(SET, &name(*sink));
            // Only the nearest use says anything about locality.
            proximity = proximity.union(map.clone().lexmin().into_union());
            validity = validity.union(map.into_union());
        }
        let instances = (0..statements.len()).fold(UnionSet::empty(ctx()), |all, s| all.union(domain(s)));
        instances.requirements().validity(validity).proximity(proximity)
    };
    let Some(schedule) = attempt(OPERATIONS, || requirements().schedule())? else { return Ok(Vec::new()) };
    let node = schedule.root().child(0);
    if node.kind() != BAND_NODE || !node.is_permutable()? {
        return Ok(Vec::new());
    }

    let members: Vec<Var> = (0..node.members()? as usize).map(Var::Later).collect();
    let mut band = vec![Vec::new(); members.len()];
    for statement in 0..statements.len() {
        let function = node.band().restrict(domain(statement).universe()).only_map().flat_wrap();
        let function = Set::from_tuple(function, &[vars(statement, Var::Counter), members.clone()].concat());
        for (member, functions) in members.iter().zip(&mut band) {
            let value = function.solve(*member, |var| members.contains(&var))?;
            functions.push(value.ok_or_else(|| Error::Failed("a band member is not a function".into()))?);
        }
    }
    Ok(band)
}

fn steepness(cond: &Cond) -> u64 {
    let mut coefficients = BTreeSet::new();
    cond.any_index(&mut |index| {
        let counters = index.vars().into_iter().filter(|var| matches!(var, Var::Counter(_) | Var::Later(_)));
        coefficients.extend(counters.map(|var| index.coefficient(var).unsigned_abs().max(1)));
        false
    });
    coefficients.into_iter().fold(1, u64::saturating_mul)
}
