//! Scalar promotion: a member of a structure that a loop updates on a condition is held in a temporary meanwhile.
//!
//! The temporaries of neighbouring iterations lie side by side, which the members do not.

use crate::analysis::dependences::conflict;
use crate::analysis::footprint::{Footprint, elements};
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Array, Computation, Cond, Index, Op, Scop, Statement, Storage, Var, later};

pub fn accumulate_in_temporaries(scop: &mut Scop) -> Result<()> {
    let original = scop.clone();
    let mut copies = Vec::new();
    for (position, statement) in original.statements.iter().enumerate().filter(|(_, own)| own.depth > 1) {
        let [(store, target)] = statement.body.stores().collect::<Vec<_>>()[..] else { continue };
        let (levels, inner) = (statement.depth - 1, Var::Counter(statement.depth - 1));
        let is_member = matches!(&target.subscripts[..], [only] if only.slope(Var::Counter(levels - 1)).is_some_and(|slope| slope.abs() > store.ty.bytes() / original.arrays[target.array].unit));
        if store.guard.is_none()
            || !is_member
            || target.uses(inner)
            || !target.when.is_true()
            || !is_alone(&original, position, (store, target))?
        {
            continue;
        }
        let outer = Vec::from_iter((0..levels).map(|level| Index::from(Var::Counter(level))));
        let (element, copy) =
            (Access::new(target.array, target.subscripts.clone()), Access::new(scop.arrays.len(), outer));
        let name = format!("{}.sum", original.arrays[target.array].name);
        scop.arrays.push(Array { name, storage: Storage::Temporary, unit: store.ty.bytes() });
        let redirect = |access: &Access| match is_same(access, target) {
            true => Access { array: copy.array, subscripts: copy.subscripts.clone(), ..access.clone() },
            false => access.clone(),
        };
        scop.statements[position].body = statement.body.map(redirect, Index::clone);
        let domain = Set::new(&statement.domain).exists(|var| var == inner).convex_if_possible()?.to_cond()?;
        for (offset, from, to) in [(-1, &element, &copy), (1, &copy, &element)] {
            let time = [&statement.time[..2 * levels], &[&statement.time[2 * levels] + offset]].concat();
            copies.push(Statement {
                depth: levels,
                domain: domain.clone(),
                time,
                body: Computation::copy(from.clone(), to.clone(), store.ty),
            });
        }
    }
    for copy in copies {
        let is_later = |other: &Statement| Cond::precedes(&copy.time, &other.time).is_true();
        scop.statements.insert(scop.statements.iter().position(is_later).unwrap_or(scop.statements.len()), copy);
    }
    Ok(())
}

fn is_same(a: &Access, b: &Access) -> bool {
    (a.array, &a.subscripts) == (b.array, &b.subscripts)
}

/// Whether the region is sure to write the element, and nothing else touches it while the statement's loop runs.
fn is_alone(scop: &Scop, position: usize, (store, target): (&Op<Access>, &Access)) -> Result<bool> {
    let (statement, Some(footprint)) = (&scop.statements[position], Footprint::of(scop, target.array)) else {
        return Ok(false);
    };
    let (domain, loops) = (Set::new(&statement.domain), &statement.time[..2 * statement.depth - 1]);
    let written = footprint.units(|op| op.is_store() && op.place().is_some_and(|access| access.is_sure));
    if !elements(scop, statement, &domain, target.array, Op::is_store).is_subset(&written)? {
        return Ok(false);
    }
    for (number, other) in scop.statements.iter().enumerate().filter(|(_, other)| other.time.starts_with(loops)) {
        let together = domain.and(&Set::new(&other.domain).later()).given(&Cond::all_equal(loops, &later(loops)));
        for (op, access) in other
            .body
            .accesses()
            .filter(|(op, access)| !(number == position && is_same(access, target) && op.ty == store.ty))
        {
            if conflict(scop, (store, target), (op, access)).map_or(Ok(false), |shared| together.admits(&shared))? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
