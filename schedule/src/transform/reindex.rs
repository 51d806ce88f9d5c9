//! Makes each counter equal to a subscript, so that statements that work on the same rows agree on their names.

use crate::tree::follower;
use polyopt_model::{Access, Index, Scop, Statement, Storage, Var};

pub fn count_in_subscripts(statement: &Statement) -> Statement {
    reindexed(statement, |_| 1, true)
}

/// The same for the program's own arrays, and with each loop still at its depth.
pub fn count_in_elements(scop: &Scop, statement: &Statement) -> Statement {
    reindexed(statement, |access| usize::from(scop.arrays[access.array].storage != Storage::Temporary), false)
}

/// Where arrays disagree, those of the program that the region writes decide, since blocks are cut along their rows.
pub fn count_in_results(scop: &Scop, statement: &Statement) -> Statement {
    let weight = |access: &Access| match scop.arrays[access.array].storage {
        Storage::Temporary => 0,
        _ if scop.writes(access.array) => 3,
        _ => 1,
    };
    let counted = reindexed(statement, weight, true);
    if clutter(&counted, &weight) < clutter(statement, &weight) { counted } else { statement.clone() }
}

/// The variables in its subscripts.
fn clutter(statement: &Statement, weight: &impl Fn(&Access) -> usize) -> usize {
    let of_access = |access: &Access| access.subscripts.iter().map(|subscript| subscript.vars().len()).sum::<usize>();
    statement.body.accesses().map(|(_, access)| weight(access) * of_access(access)).sum()
}

fn reindexed(statement: &Statement, weight: impl Fn(&Access) -> usize, may_skew: bool) -> Statement {
    statement.counters().fold(statement.clone(), |statement, counter| {
        let is_inner = |var| matches!(var, Var::Counter(_)) && var > counter;
        // A table that is filled by diagonals, as in `a[i][i + length]`, is named by its rows and columns.
        let tables = statement.body.stores().filter(|(_, access)| may_skew && access.subscripts.len() > 1);
        let targets = tables.flat_map(|(_, access)| &access.subscripts);
        let operands = statement
            .body
            .stores()
            .chain(statement.body.loads())
            .filter(|(_, access)| weight(access) > 0)
            .flat_map(|(_, access)| &access.subscripts);
        let usable: Vec<&Index> = targets
            .chain(operands.filter(|subscript| !subscript.any_var(&mut |var| is_inner(var))))
            .filter(|subscript| subscript.slope(counter).is_some_and(|slope| slope.abs() == 1))
            .collect();
        // A sum of counters such as `y + ky` is no better a name than `ky`.
        let renamed = |subscript: &Index| {
            let sign = subscript.coefficient(counter);
            let old = (Index::from(counter) - subscript.with(counter, &0.into())) * sign;
            statement.substitute(&|var| (var == counter).then(|| old.clone()))
        };
        let clutter = |statement: &Statement| clutter(statement, &weight);
        let is_alone = |subscript: &Index| !subscript.with(counter, &0.into()).uses_counters();
        // `2 * x + k` would hide the stride of `x`, unless the two become one loop.
        let hides_a_stride = |subscript: &Index| {
            let mut strided = statement.counters().filter(|&other| subscript.coefficient(other).abs() > 1);
            strided.any(|other| follower(&renamed(subscript), other).is_none())
        };
        let candidates = usable.into_iter().filter(|subscript| !hides_a_stride(subscript));
        let candidates = candidates.map(|subscript| (is_alone(subscript), renamed(subscript)));
        let candidates = candidates
            .filter(|(is_alone, candidate)| clutter(candidate) < clutter(&statement) + usize::from(*is_alone))
            .map(|pair| pair.1);
        candidates.min_by_key(clutter).unwrap_or(statement.clone())
    })
}
