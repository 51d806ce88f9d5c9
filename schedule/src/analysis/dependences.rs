//! The pairs of statement instances that touch the same element, one of them writing.
//!
//! All such pairs are kept, not only each value's last writer. Then the dependences inside any part of a region are
//! simply those with both ends in that part.

use crate::analysis::reductions::reorderable;
use crate::tree::Dependence;
use polyopt_isl::{Error, Result, Set};
use polyopt_model::{Access, Cond, Control, Index, Op, Scop, Statement, Var, later, overlap};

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

/// The pairs of accesses to one array of which one writes.
fn clashes(first: &Statement, second: &Statement) -> usize {
    let with = |(x, here): (&Op<Access>, &Access)| {
        second.body.accesses().filter(|(y, there)| here.array == there.array && (x.is_store() || y.is_store())).count()
    };
    first.body.accesses().map(with).sum()
}

/// When the pinned parts of their times do not tell two instances apart. All other pairs keep their order anyway.
fn in_one_phase(scop: &Scop, ends: [usize; 2]) -> Cond {
    let pinned = ends.iter().map(|&end| scop.pinned.get(end).copied().unwrap_or(0)).min().unwrap_or(0);
    let [first, second] = ends.map(|end| &scop.statements[end].time[..pinned]);
    Cond::all_equal(first, &later(second))
}

/// When the first statement may end the run of a loop that the second, as a later instance, is in.
fn share_an_exit(exit: &Statement, other: &Statement) -> Cond {
    if exit.body.control() != Some(Control::Continue) || !other.is_in_loop_of(exit) {
        return Cond::FALSE;
    }
    let around = 2 * (exit.depth - 1);
    Cond::all_equal(&exit.time[..around], &later(&other.time[..around]))
}

/// With the two instances of a relation in each other's place.
fn swapped(index: &Index) -> Index {
    index.substitute(&|var| Some(if let Var::Later(depth) = var { Var::Counter(depth) } else { var.later() }.into()))
}

/// Between the statements of the region.
pub fn dependences(scop: &Scop) -> Result<Vec<Dependence>> {
    let pairs = || (0..scop.statements.len()).flat_map(|a| (0..scop.statements.len()).map(move |b| [a, b]));
    let cases = pairs().filter(|&ends| !in_one_phase(scop, ends).is_false()).map(|ends| {
        let [a, b] = ends.map(|end| &scop.statements[end]);
        clashes(a, b) * a.depth.min(b.depth)
    });
    if cases.sum::<usize>() > MAX_CASES {
        return Err(Error::Budget);
    }
    let domains: Vec<Set> = scop.statements.iter().map(|statement| Set::new(&statement.domain)).collect();
    let reductions: Vec<_> = scop.statements.iter().map(|statement| reorderable(&statement.body)).collect();
    let mut found = Vec::new();
    for (source, first) in scop.statements.iter().enumerate() {
        for (sink, second) in scop.statements.iter().enumerate() {
            let in_order = Cond::precedes(&first.time, &later(&second.time));
            let in_order = in_order & in_one_phase(scop, [source, sink]);
            let mut conflicts =
                [share_an_exit(first, second) | share_an_exit(second, first).map(&mut swapped), Cond::FALSE];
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
                let pairs =
                    domains[source].and(&domains[sink].later()).given(&conflict).given(&in_order).exists(Var::is_data);
                if !pairs.is_empty()? {
                    found.push(Dependence::new(source, sink, pairs.simplified(), commutes));
                }
            }
        }
    }
    Ok(found)
}
