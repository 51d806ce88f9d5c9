//! The run-time tests of a region: for safety, and for enough work.

use crate::footprint::Footprint;
use crate::inspect::Inspector;
use crate::lower::bounds::overall;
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
    let (mut ranges, mut inspections, safe_to_read) = (BTreeMap::new(), Vec::new(), guard.len());
    for (array, footprint) in
        BTreeSet::from_iter(compared).into_iter().filter_map(|array| Some((array, Footprint::of(scop, array)?)))
    {
        let (mut first, mut end) = footprint.range(false)?;
        if let Some(inspection) = inspector.inspection(scop, array)? {
            (first, end) = (first.at_most(inspection.first), end.at_least(inspection.end));
            inspections.push(inspection);
        }
        ranges.insert(array, (first + Var::Param(footprint.base), end + Var::Param(footprint.base)));
    }
    let apart = |a: &(Index, Index), b: &(Index, Index)| a.1.is_le(&b.0) | b.1.is_le(&a.0);
    let name = |array: usize| &scop.arrays[array].name;
    for &(a, b) in &scop.assumed_apart {
        guard.push((apart(&ranges[&a], &ranges[&b]), format!("{} and {} are apart", name(a), name(b))));
    }
    for (parameter, address) in loaded {
        let place = (address.clone(), address + parameter.ty.bytes());
        guard.extend(written.iter().map(|array| {
            (apart(&ranges[array], &place), format!("{} and {} are apart", name(*array), parameter.name))
        }));
    }
    let mut checks: Vec<Check> =
        guard.into_iter().map(|(cond, meaning)| Check { cond, meaning, inspections: Vec::new() }).collect();
    checks
        .get_mut(safe_to_read)
        .into_iter()
        .for_each(|first_overlap| first_overlap.inspections = std::mem::take(&mut inspections));
    checks.retain(|check| !check.cond.is_true() || !check.inspections.is_empty());
    Ok(checks)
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

/// About how many statement instances the region runs: the boxes around the deepest domains.
pub fn work(scop: &Scop) -> Result<Index> {
    let cap = 1i64 << (56 / scop.depth().max(1)).min(40);
    let mut boxes = BTreeSet::new();
    for statement in scop.statements.iter().filter(|statement| statement.depth + 1 >= scop.depth()) {
        let domain = Set::new(&statement.domain);
        let extents =
            statement.counters().map(|counter| Ok(overall(&domain, &counter.into())?.count().at_least(0).at_most(cap)));
        boxes.insert((
            statement.depth,
            extents.collect::<Result<Vec<_>>>()?.into_iter().fold(Index::from(1), |volume, extent| volume * extent),
        ));
    }
    // A few terms keep the test cheap.
    Ok(boxes.into_iter().rev().take(4).map(|(_, volume)| volume).sum())
}
