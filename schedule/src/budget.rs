//! How many isl operations a region may take.

use polyopt_model::{Index, Scop, Statement};

/// Analysis and the CPU version each get this many isl operations.
pub const ISL_OPERATIONS: u64 = 1_200_000;
/// Operations on more variables than this take longer, so such regions get fewer.
const USUAL_VARIABLES: u64 = 12;
/// Blocks of steps are several regions in one.
const BUDGETS_IN_BLOCKS: u64 = 3;
const MAX_COUNTED_DIVISIONS: usize = 6;

/// For its dependences, and again for each candidate.
pub fn budget(scop: &Scop) -> u64 {
    let each = scop.statements.iter().map(of_statement).min().unwrap_or(ISL_OPERATIONS);
    if scop.pinned.is_empty() { each } else { BUDGETS_IN_BLOCKS * each }
}

/// Where coefficients grow, as with divisions and skewed subscripts, time goes with the cube of the variables.
fn of_statement(statement: &Statement) -> u64 {
    let subscripts = || statement.body.accesses().flat_map(|(_, access)| &access.subscripts);
    let divisions = subscripts().map(Index::divisions).sum::<usize>() + statement.domain.divisions();
    let variables = statement.domain.vars().len() + statement.depth + 2 * divisions.min(MAX_COUNTED_DIVISIONS);
    let is_single = |subscript: &Index| {
        subscript.vars().len() <= 1 && subscript.terms().all(|term| term.1.is_empty() || term.0.abs() == 1)
    };
    let is_plain = divisions == 0 && statement.body.stores().all(|(_, target)| target.subscripts.iter().all(is_single));
    let power = if is_plain { 1 } else { 3 };
    ISL_OPERATIONS * USUAL_VARIABLES.pow(power) / (variables as u64).max(USUAL_VARIABLES).pow(power)
}
