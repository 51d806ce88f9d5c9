//! The pairs of statement instances that touch the same element, one of them writing.
//!
//! All such pairs are kept, not only each value's last writer. Then the dependences inside any part of a region are
//! simply those with both ends in that part.

use crate::analysis::reductions::reorderable;
use crate::tree::Dependence;
use polyopt_isl::{Error, Result, Set};
use polyopt_model::{Access, Cond, Index, Op, Scop, later, overlap};

/// Pairs of conflicting accesses, each counted once for each loop that may carry it.
const MAX_CASES: usize = 2500;

/// When an access and one of a later instance touch the same byte, if either writes.
pub fn conflict(scop: &Scop, (x, here): (&Op<Access>, &Access), (y, there): (&Op<Access>, &Access)) -> Option<Cond> {
    (here.array == there.array && (x.is_store() || y.is_store())).then(|| {
        let steps = |op: &Op<Access>| op.ty.bytes() / scop.arrays[here.array].unit;
        let shared = overlap((&here.subscripts, steps(x)), (&later(&there.subscripts), steps(y)));
        shared & here.when.clone() & there.when.map(&mut Index::later)
    })
}

/// Between the statements of the region.
pub fn dependences(scop: &Scop) -> Result<Vec<Dependence>> {
    let accesses = || {
        scop.statements.iter().flat_map(|statement| {
            statement.body.accesses().map(|(op, access)| (op.is_store(), access.array, statement.depth))
        })
    };
    let cases =
        accesses().flat_map(|a| accesses().filter(move |b| a.1 == b.1 && (a.0 || b.0)).map(move |b| a.2.min(b.2)));
    if cases.sum::<usize>() > MAX_CASES {
        return Err(Error::Budget);
    }
    let domains: Vec<Set> = scop.statements.iter().map(|statement| Set::new(&statement.domain)).collect();
    let reductions: Vec<_> = scop.statements.iter().map(|statement| reorderable(&statement.body)).collect();
    let mut found = Vec::new();
    for (source, first) in scop.statements.iter().enumerate() {
        for (sink, second) in scop.statements.iter().enumerate() {
            let in_order = Cond::precedes(&first.time, &later(&second.time));
            let mut conflicts = [Cond::FALSE, Cond::FALSE];
            for (a, (x, here)) in first.body.ops.iter().enumerate().filter_map(|(n, op)| Some((n, (op, op.place()?)))) {
                for (b, (y, there)) in
                    second.body.ops.iter().enumerate().filter_map(|(n, op)| Some((n, (op, op.place()?))))
                {
                    let Some(conflict) = conflict(scop, (x, here), (y, there)) else { continue };
                    let unit = scop.arrays[here.array].unit;
                    let commutes = reductions[source].as_ref().zip(reductions[sink].as_ref()).is_some_and(|(p, q)| {
                        p.operator == q.operator
                            && x.ty.bytes() == unit
                            && [p.load, p.store].contains(&a)
                            && [q.load, q.store].contains(&b)
                    });
                    conflicts[usize::from(commutes)] = conflicts[usize::from(commutes)].clone() | conflict;
                }
            }
            for (conflict, commutes) in conflicts.into_iter().zip([false, true]) {
                if conflict.is_false() || in_order.is_false() {
                    continue;
                }
                let pairs = domains[source].and(&domains[sink].later()).given(&conflict).given(&in_order);
                if !pairs.is_empty()? {
                    found.push(Dependence::new(source, sink, pairs.simplified(), commutes));
                }
            }
        }
    }
    Ok(found)
}
