//! The run-time tests of a region's safety.

mod density;
mod inspect;
mod overlap;
mod rows;

pub use inspect::Inspector;

use crate::analysis::bounds::overall;
use overlap::Extent;
use polyopt_isl::{Result, Set};
use polyopt_model::{Check, Cond, Index, PARAMETER_LIMIT, Scop, Source, SumCheck, Type, Var};
use std::collections::{BTreeMap, BTreeSet};

pub fn guard(scop: &Scop, facts: &[(Cond, String)], inspector: &mut Inspector) -> Result<Vec<Check>> {
    let tested = scop.data_checks.iter().flat_map(|check| &check.statements);
    let statements = scop.statements.iter().chain(&scop.idle).chain(tested).cloned().collect();
    let scop = &Scop { statements, ..scop.clone() };
    let mut checks = vec![Check::new(sizes_in_range(scop), "its sizes are below 2^36")];
    checks.extend(facts.iter().map(|(cond, meaning)| Check::new(cond.clone(), meaning)));
    let assumed = Cond::all(scop.assumptions.iter().cloned());
    checks.push(Check::new(assumed, "its integers stay in range and its subscripts in their rows"));
    for check in &scop.sum_checks {
        checks.push(Check::new(sum_holds(check)?, "its subscripts pass their bounds checks"));
    }
    let loaded = loaded_parameters(scop);
    let written = Vec::from_iter((0..scop.arrays.len()).filter(|&array| scop.writes(array)));
    let compared = scop.assumed_apart.iter().flat_map(|&(a, b)| [a, b]);
    let mut extents = BTreeMap::new();
    let probed = (0..scop.arrays.len()).filter(|_| scop.may_overreach);
    for array in
        BTreeSet::from_iter(compared.chain(written.iter().copied().filter(|_| !loaded.is_empty())).chain(probed))
    {
        extents.extend(Extent::of(scop, array)?.map(|extent| (array, extent)));
    }
    let apart = |a: usize, b: &str| format!("{} and {b} are apart", scop.arrays[a].name);
    for &(a, b) in &scop.assumed_apart {
        let both = extents.get(&a).zip(extents.get(&b));
        checks.extend(
            both.map(|(first, second)| Check::new(first.is_apart_from(second), apart(a, &scop.arrays[b].name))),
        );
    }
    for (name, first, end) in &loaded {
        let misses = |&array: &usize| Some(Check::new(extents.get(&array)?.misses(first, end), apart(array, name)));
        checks.extend(written.iter().filter_map(misses));
    }
    checks.retain(|check| !check.cond.is_true());
    for (&array, extent) in extents.iter().filter(|_| scop.may_overreach) {
        let check = Check::new(Cond::TRUE, format!("all of {} exists", scop.arrays[array].name));
        checks.push(Check { probe: Some([extent.first.clone(), extent.end.clone()]), ..check });
    }
    // Only now is it known that the region changes neither the index arrays nor the bounds of their walks.
    let mut indexed =
        Vec::from_iter(extents.iter().filter(|own| scop.assumed_apart.iter().any(|pair| pair.1 == *own.0)));
    indexed.sort_by_key(|own| scop.indirections(*own.0));
    for (&array, extent) in indexed {
        for (inspection, offsets) in inspector.reaches(scop, array)? {
            let ([first, end], mut inspections) = (offsets.map(|offset| offset + extent.base), vec![inspection]);
            for &(target, _) in scop.assumed_apart.iter().filter(|pair| pair.1 == array) {
                let check = Check::new(extents[&target].misses(&first, &end), apart(target, &scop.arrays[array].name));
                checks.push(Check { inspections: std::mem::take(&mut inspections), ..check });
            }
        }
    }
    for check in &scop.data_checks {
        let inspection = inspector.failures(scop, check)?;
        checks.push(Check {
            inspections: vec![inspection.clone()],
            ..Check::new(Index::from(inspection.end).is_le(0), check.meaning)
        });
    }
    let wholes = extents.iter().map(|(&array, extent)| (extent.first.clone(), extent.end.clone(), scop.writes(array)));
    checks.extend(inspector.rows(scop, wholes.chain(loaded.into_iter().map(|(_, first, end)| (first, end, false))))?);
    Ok(checks)
}

/// Each with its first address and its end. Those in the rows of a table are among the elements that are read there.
fn loaded_parameters(scop: &Scop) -> Vec<(&str, Index, Index)> {
    let mut loaded = Vec::new();
    for parameter in &scop.parameters {
        if let Source::Loaded { base, offset, .. } = &parameter.source
            && scop.parameters[*base].row_table().is_none()
        {
            let address = offset + Var::Param(*base);
            loaded.push((parameter.name.as_str(), address.clone(), address + parameter.ty.bytes()));
        }
    }
    loaded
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
