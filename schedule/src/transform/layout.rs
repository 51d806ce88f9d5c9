//! Transposes a temporary matrix whose rows are each searched or summed, so that lanes can take many rows together.

use crate::analysis::liveness::operations;
use polyopt_model::{Access, Index, Scop, Statement, Storage, Var};

const COLUMN: Var = Var::Counter(1);

/// Only the results of products, which register tiles write in either order.
pub fn transpose_reduced_temporaries(scop: &mut Scop) {
    let own = [Var::Counter(0), COLUMN].map(Index::from);
    for array in 0..scop.arrays.len() {
        let users = || scop.statements.iter().filter(|user| operations(user, array).next().is_some());
        let fills = |user: &Statement| operations(user, array).any(|(op, _)| op.is_store());
        let reduces = |user: &Statement| user.depth == 2 && user.body.stores().any(|(_, target)| !target.uses(COLUMN));
        let stays_in_temporaries = |user: &Statement| {
            user.body
                .stores()
                .all(|(_, target)| !target.uses(COLUMN) || scop.arrays[target.array].storage == Storage::Temporary)
        };
        if scop.arrays[array].storage == Storage::Temporary
            && users().flat_map(|user| operations(user, array)).all(|(_, access)| access.subscripts == own)
            && users().any(|user| fills(user) && user.depth > 2)
            && users().any(reduces)
            && users().all(stays_in_temporaries)
        {
            let turn = |access: &Access| match access.array == array {
                true => Access { subscripts: access.subscripts.iter().rev().cloned().collect(), ..access.clone() },
                false => access.clone(),
            };
            scop.statements.iter_mut().for_each(|statement| statement.body = statement.body.map(turn, Index::clone));
        }
    }
}
