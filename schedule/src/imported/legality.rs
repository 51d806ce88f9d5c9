//! Finds a pair of instances that a user's schedule would swap.

use super::export::assumptions;
use super::file::instances;
use crate::analysis::dependences::conflict;
use crate::declined::Declined;
use crate::options::Order;
use crate::tree::Dependence;
use polyopt_isl::Set;
use polyopt_model::{Cond, Index, Notation, Scop, later};

pub fn refuse_if_illegal(scop: &Scop, dependences: &[Dependence], order: &Order) -> Result<(), Declined> {
    for dependence in dependences.iter().filter(|dependence| !dependence.commutes) {
        for (case, time) in &order.times[dependence.source] {
            for (later_case, later_time) in &order.times[dependence.sink] {
                let mut tied = dependence.pairs.given(&(case.clone() & later_case.map(&mut Index::later)));
                for (first, second) in time.iter().zip(later(later_time)) {
                    if tied.admits(&second.is_lt(first))? {
                        return Err(Declined::Refused(describe(scop, dependence, &tied.given(&second.is_lt(first)))?));
                    }
                    tied = tied.given(&second.equals(first));
                    if tied.is_empty()? {
                        break;
                    }
                }
            }
        }
    }
    Ok(())
}

fn describe(scop: &Scop, dependence: &Dependence, swapped: &Set) -> polyopt_isl::Result<String> {
    let [first, second] = [dependence.source, dependence.sink].map(|number| &scop.statements[number]);
    let notations = [first, second].map(|statement| Notation::at(scop, statement));
    let usual = swapped.and(&assumptions(scop));
    let swapped = if usual.is_empty()? { swapped } else { &usual };
    let mut pairs: Vec<_> = first.body.accesses().flat_map(|a| second.body.accesses().map(move |b| (a, b))).collect();
    // A value that is read too early is the easiest fault to see.
    pairs.sort_by_key(|(a, b)| (!a.0.is_store(), b.0.is_store()));
    for (a, b) in pairs {
        let clashing = swapped.given(&conflict(scop, a, b).unwrap_or(Cond::FALSE));
        let statements = [(dependence.source, &notations[0]), (dependence.sink, &notations[1])];
        if let Some((named, sizes)) = instances(&clashing, &statements)? {
            let verb = |op: &polyopt_model::Op<_>| if op.is_store() { "writes" } else { "reads" };
            return Ok(format!(
                "it is illegal: it would run {} before {}{sizes}\n  in the source, {} first {} {}, and {} then {} that element as {}",
                named[1],
                named[0],
                named[0],
                verb(a.0),
                notations[0].access(a.1),
                named[1],
                verb(b.0),
                notations[1].access(b.1),
            ));
        }
    }
    Err(polyopt_isl::Error::Failed("a dependence has no accesses".into()))
}
