//! Rewrites a region, with the same meaning, so that fewer dependences stand in the way of its loops.

use crate::transform::canonical::as_written;
use crate::transform::{borders, if_convert, locals, privatize, promote, rename, restrict, unroll};
use polyopt_isl::Result;
use polyopt_model::{Index, Scop, Statement, Var};
use std::collections::BTreeSet;

/// Unrolling multiplies statements, and dependences with their square.
const MAX_PERIOD: i64 = 3;
const MAX_UNROLLED_STATEMENTS: usize = 12;

/// Also returns the arrays in which only changed elements may be stored.
pub fn prepare(scop: &Scop, fast_math: bool) -> Result<(Scop, BTreeSet<usize>)> {
    let mut scop = scop.clone();
    let nests = scop.statements.chunk_by(|a, b| a.time[0] == b.time[0]);
    let unrolled = |nest: &[Statement]| unroll::unroll_outer_loop(nest, rotation_period(nest)?);
    scop.statements = nests.flat_map(|nest| unrolled(nest).unwrap_or_else(|| nest.to_vec())).collect();
    restrict::drop_idle_instances(&mut scop)?;
    if_convert::mask_holes(&mut scop)?;
    promote::accumulate_in_temporaries(&mut scop)?;
    let spared = if_convert::make_unconditional(&mut scop)?;
    locals::replace_by_temporaries(&mut scop)?;
    privatize::expand_scratch_arrays(&mut scop)?;

    rename::save_pivot_rows(&mut scop)?;
    borders::split_off(&mut scop)?;
    Ok((as_written(&scop, fast_math), spared))
}

/// After how many iterations an outer loop is back at the same buffer, as in `a[t % 2][i]`.
fn rotation_period(nest: &[Statement]) -> Option<i64> {
    const TIME: Var = Var::Counter(0);
    let targets = || nest.iter().flat_map(|statement| statement.body.stores()).flat_map(|(_, at)| &at.subscripts);
    let repeats = |subscript: &Index, period: i64| {
        subscript.uses(TIME) && !subscript.with(TIME, &(Index::from(TIME) * period)).uses(TIME)
    };
    let period = (2..=MAX_PERIOD).find(|&period| targets().any(|subscript| repeats(subscript, period)))?;
    let is_deep = nest.iter().any(|statement| statement.depth > 1);
    (is_deep && nest.len() * period as usize <= MAX_UNROLLED_STATEMENTS).then_some(period)
}
