//! Finds the loops that the source skips on a condition on data. The model has all of their iterations.

use polyopt_model::{Access, Computation, Kind, Op, Scop, Statement, Var};

/// Whether some statement has a guard that LLVM, or the source itself, tests outside its innermost loop.
pub fn skips_loops(scop: &Scop) -> bool {
    scop.statements.iter().any(|statement| {
        let (Statement { body, .. }, Some(innermost)) = (statement, statement.counters().last()) else { return false };
        // A sum needs no loop where its terms are skipped.
        let accumulates = body.stores().all(|(_, target)| !target.uses(innermost));
        let guards = body.ops.iter().filter(|op| op.has_effect() || accumulates).filter_map(|op| op.guard);
        let varies = varying(body, innermost);
        let is_fixed_data = |truth: usize| !varies[truth] && !matches!(body.ops[truth].kind, Kind::Test(_));
        guards.flat_map(|guard| body.conjuncts(guard)).any(is_fixed_data)
    })
}

/// For each operation, whether its value may change from one iteration of a loop to the next.
fn varying(body: &Computation<Access>, counter: Var) -> Vec<bool> {
    let is_updated = |place: &Access| {
        body.stores().any(|(_, target)| (target.array, &target.subscripts) == (place.array, &place.subscripts))
    };
    body.ops.iter().fold(Vec::new(), |mut varies, op: &Op<Access>| {
        varies.push(
            op.args.iter().any(|&arg| varies[arg])
                || op.any_var(&mut |var| var == counter)
                || op.place().is_some_and(|place| place.uses(counter) || is_updated(place)),
        );
        varies
    })
}
