//! Splits a sum that must keep its order from its terms, which can then be computed in vectors and on threads.

use crate::analysis::liveness::operations;
use polyopt_model::{Access, Array, Binary, Index, Kind, Op, Scop, Statement, Storage};

/// Beyond the place of any statement in a loop's body.
const BODY_END: i64 = 1 << 30;

/// For sums over two loops or more, whose terms take so many operations.
pub fn split_off(scop: &mut Scop, least_ops: usize) {
    for position in (0..scop.statements.len()).rev() {
        let statement = scop.statements[position].clone();
        let Some(terms) = terms(&statement, least_ops) else { continue };
        let loops = &statement.time[..2 * statement.depth];
        let end = scop.statements.iter().rposition(|other| other.time.starts_with(loops)).unwrap_or(position);
        let is_seen = |(_, sum): (_, &Access)| {
            scop.statements[position + 1..=end].iter().any(|other| operations(other, sum.array).next().is_some())
        };
        let (&[term], false) = (&terms[..], statement.body.stores().any(is_seen)) else { continue };

        let (ty, array) = (statement.body.ops[term].ty, scop.arrays.len());
        scop.arrays.push(Array { name: "terms".into(), storage: Storage::Temporary, unit: ty.bytes() });
        let element = Access::new(array, statement.counters().map(Index::from).collect());
        let (mut producer, mut sum) = (statement.body.slice(term), statement.clone());
        producer.add(Kind::Store(element.clone()), ty, &[producer.ops.len() - 1]);
        sum.body.ops[term] = Op::new(Kind::Load(element), ty, &[]);
        sum.body = sum.body.pruned();
        sum.time[2 * statement.depth] = &statement.time[2 * statement.depth] + BODY_END;
        scop.statements[position].body = producer;
        scop.statements.insert(end + 1, sum);
    }
}

/// The values from memory that a sum adds, or multiplies and adds.
fn terms(statement: &Statement, least_ops: usize) -> Option<Vec<usize>> {
    let body = &statement.body;
    let [(store, target)] = body.stores().collect::<Vec<_>>()[..] else { return None };
    let update = &body.ops[store.args[0]];
    let is_sum = matches!(update.kind, Kind::Binary(Binary::FAdd | Binary::FSub) | Kind::Intrinsic("fmuladd"));
    let is_total = statement.depth >= 2 && statement.counters().rev().take(2).all(|counter| !target.uses(counter));
    if !is_sum
        || !is_total
        || update.may_reassociate()
        || body.ops.iter().any(|op| op.guard.is_some() || op.sets_errno())
    {
        return None;
    }
    let mut terms = update.args.clone();
    terms.remove(terms.iter().position(|&arg| body.ops[arg].place() == Some(target))?);
    terms.retain(|&arg| body.depends_on(arg, Op::is_load));
    terms.dedup();
    let is_apart = |&term: &usize| {
        let slice = body.slice(term);
        slice.ops.len() >= least_ops && slice.loads().all(|(_, access)| access.array != target.array)
    };
    terms.iter().all(is_apart).then_some(terms)
}
