//! Rewrites of a region that keep its meaning and make it easier to schedule.

mod coordinates;
mod pivots;
mod privatize;
pub mod reductions;
mod rotation;
mod updates;

pub use coordinates::follower;
pub use updates::store_only_changes;

use polyopt_isl::Result;
use polyopt_model::Scop;
use std::collections::BTreeSet;

/// Also returns the arrays that need [`store_only_changes`].
pub fn prepare(scop: &Scop, fast_math: bool) -> Result<(Scop, BTreeSet<usize>)> {
    let mut scop = scop.clone();
    rotation::unroll_rotating_loops(&mut scop);
    let spared = updates::make_unconditional(&mut scop)?;
    privatize::expand_scratch_arrays(&mut scop)?;
    pivots::save_pivot_rows(&mut scop)?;
    for statement in &mut scop.statements {
        reductions::name_minima_and_maxima(&mut statement.body);
        if fast_math {
            reductions::allow_reordering(&mut statement.body);
        }
        *statement = coordinates::count_in_subscripts(statement);
    }
    Ok((scop, spared))
}
