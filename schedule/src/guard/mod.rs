//! The run-time tests of a region's safety.

mod inspect;

pub use inspect::Inspector;

use crate::analysis::bounds::overall;
use crate::analysis::footprint::Footprint;
use polyopt_isl::{Result, Set};
use polyopt_model::{Check, Cond, Index, PARAMETER_LIMIT, Scop, Source, SumCheck, Type, Var};
use std::collections::{BTreeMap, BTreeSet};

pub fn guard(scop: &Scop, facts: &[(Cond, String)], inspector: &mut Inspector) -> Result<Vec<Check>> {
    let scop = &Scop { statements: [&scop.statements[..], &scop.idle].concat(), ..scop.clone() };
    let mut guard = vec![(sizes_in_range(scop), "its sizes are below 2^36".to_string())];
    guard.extend_from_slice(facts);
    guard.push((
        Cond::all(scop.assumptions.iter().cloned()),
        "its integers stay in range and its subscripts in their rows".into(),
    ));
    for check in &scop.sum_checks {
        guard.push((sum_holds(check)?, "its subscripts pass their bounds checks".into()));
    }

    let loaded = scop.parameters.iter().filter_map(|parameter| match &parameter.source {
        Source::Loaded { base, offset, .. } => Some((parameter, offset + Var::Param(*base))),
        _ => None,
    });
    let loaded: Vec<_> = loaded.collect();
    let written: Vec<usize> =
        (0..scop.arrays.len()).filter(|&array| scop.writes(array) && Footprint::of(scop, array).is_some()).collect();
    let compared = scop
        .assumed_apart
        .iter()
        .flat_map(|&(a, b)| [a, b])
        .chain(written.iter().copied().filter(|_| !loaded.is_empty()));
    let mut ranges = BTreeMap::new();
    for (array, footprint) in
        BTreeSet::from_iter(compared).into_iter().filter_map(|array| Some((array, Footprint::of(scop, array)?)))
    {
        let ((first, end), base) = (footprint.range(false)?, Var::Param(footprint.base));
        ranges.insert(array, Range { first: first + base, end: end + base, base });
    }
    let name = |array: usize| &scop.arrays[array].name;
    for &(a, b) in &scop.assumed_apart {
        guard.push((
            ranges[&a].misses(&ranges[&b].first, &ranges[&b].end),
            format!("{} and {} are apart", name(a), name(b)),
        ));
    }
    for (parameter, address) in loaded {
        let end = &address + parameter.ty.bytes();
        guard.extend(written.iter().map(|array| {
            (ranges[array].misses(&address, &end), format!("{} and {} are apart", name(*array), parameter.name))
        }));
    }
    let mut checks: Vec<Check> =
        guard.into_iter().map(|(cond, meaning)| Check { cond, meaning, inspections: Vec::new() }).collect();
    checks.retain(|check| !check.cond.is_true());

    // Only now is it known that the region changes neither the index arrays nor the bounds of their walks.
    for (&array, range) in &ranges {
        let Some(inspection) = inspector.inspection(scop, array)? else { continue };
        let [first, end] = [inspection.first, inspection.end].map(|offset| Index::from(offset) + range.base);
        let mut inspections = vec![inspection];
        for &(target, _) in scop.assumed_apart.iter().filter(|pair| pair.1 == array) {
            checks.push(Check {
                cond: ranges[&target].misses(&first, &end),
                meaning: format!("{} and {} are apart", name(target), name(array)),
                inspections: std::mem::take(&mut inspections),
            });
        }
    }
    Ok(checks)
}

/// The addresses of an array that are touched directly.
struct Range {
    first: Index,
    end: Index,
    base: Var,
}

impl Range {
    fn misses(&self, first: &Index, end: &Index) -> Cond {
        self.end.is_le(first) | end.is_le(&self.first)
    }
}

fn sizes_in_range(scop: &Scop) -> Cond {
    let mut sizes: BTreeSet<Var> = scop.assumptions.iter().flat_map(Cond::vars).collect();
    for statement in &scop.statements {
        sizes.extend(statement.domain.vars());
        for op in &statement.body.ops {
            op.place().into_iter().for_each(|access| {
                sizes.extend(access.subscripts.iter().flat_map(Index::vars).chain(access.when.vars()))
            });
            if !matches!(op.kind, polyopt_model::Kind::Param(_)) {
                op.any_var(&mut |var| {
                    sizes.insert(var);
                    false
                });
            }
        }
    }
    let is_wide = |var: &Var| matches!(var, Var::Param(param) if matches!(scop.parameters[*param].ty, Type::Int(33..)));
    Cond::all(sizes.into_iter().filter(is_wide).map(|var| Index::from(var).within(-PARAMETER_LIMIT, PARAMETER_LIMIT)))
}

/// Judges each term by its own worst case.
fn sum_holds(check: &SumCheck) -> Result<Cond> {
    let domain = Set::new(&check.domain);
    let mut worst = Index::default();
    for (factor, value) in &check.terms {
        let range = overall(&domain, value)?;
        worst = worst + Index::select(factor.is_ge(0), factor * range.first, factor * range.last);
    }
    Ok(!domain.without_counters().simplified().to_cond()? | worst.is_ge(0))
}
