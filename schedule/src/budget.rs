//! How many isl operations a region may take.

use polyopt_model::{Index, Scop};

/// Analysis and the CPU version each get this many isl operations.
pub const ISL_OPERATIONS: u64 = 1_200_000;
/// Each operation takes time in about the cube of the variables, so regions with more than this get fewer.
const USUAL_VARIABLES: u64 = 12;

/// For its dependences, and again for each candidate.
pub fn budget(scop: &Scop) -> u64 {
    let variables = scop.statements.iter().map(|statement| {
        let divisions: usize =
            statement.body.accesses().flat_map(|(_, access)| &access.subscripts).map(Index::divisions).sum();
        (statement.domain.vars().len() + statement.depth + 2 * (divisions + statement.domain.divisions()).min(6)) as u64
    });
    let variables = variables.max();
    ISL_OPERATIONS * USUAL_VARIABLES.pow(3) / variables.unwrap_or(0).max(USUAL_VARIABLES).pow(3)
}
