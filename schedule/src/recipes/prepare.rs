//! Rewrites a region, with the same meaning, so that fewer dependences stand in the way of its loops.

use crate::cost::cpu::{BLOCK_STEPS, EXCHANGE_STEPS, MAX_RECOMPUTATION};
use crate::declined::Declined;
use crate::knobs::Knob;
use crate::options::Options;
use crate::transform::canonical::as_written;
use crate::transform::{
    borders, delay, if_convert, inline, interchange, layout, locals, optional, privatize, promote, reindex, rename,
    restrict, unroll,
};
use polyopt_isl::Result;
use polyopt_model::{Control, Exchange, Index, Scop, Statement, Var, gcd};
use std::collections::BTreeSet;

/// Unrolling multiplies statements, and dependences with their square.
const MAX_PERIOD: i64 = 3;
const MAX_UNROLLED_STATEMENTS: usize = 12;

/// Also returns the arrays in which only changed elements may be stored.
pub fn prepare(scop: &Scop, options: &Options) -> std::result::Result<(Scop, BTreeSet<usize>), Declined> {
    let needs_blocks = !scop.resumed.is_empty() || scop.exchange_by_pointers.is_some();
    let has_exits = scop.controls(Control::Continue).next().is_some();
    if needs_blocks || has_exits || scop.statements.iter().any(|statement| Exchange::of(statement).is_some()) {
        match optional(delay::in_blocks(scop, block_sizes(options)))? {
            Some(blocks) => return Ok((blocks, BTreeSet::new())),
            None if needs_blocks => return Err(Declined::NothingToGain),
            None if has_exits => {
                return Ok((interchange::sink_loops_on_data(as_written(scop, options.fast_math))?, BTreeSet::new()));
            }
            None => {}
        }
    }
    Ok(rewritten(scop, options.fast_math)?)
}

/// The steps in a block, and in the blocks inside its panel.
pub fn block_sizes(options: &Options) -> [i64; 2] {
    let outer = options.size(0, Knob::BlockSteps, BLOCK_STEPS);
    [outer, gcd(outer, EXCHANGE_STEPS)]
}

fn rewritten(scop: &Scop, fast_math: bool) -> Result<(Scop, BTreeSet<usize>)> {
    let mut scop = scop.clone();
    let nests = scop.statements.chunk_by(|a, b| a.time[0] == b.time[0]);
    let unrolled = |nest: &[Statement]| unroll::unroll_outer_loop(nest, rotation_period(nest)?);
    scop.statements = nests.flat_map(|nest| unrolled(nest).unwrap_or_else(|| nest.to_vec())).collect();
    inline::inline_dead_arrays(&mut scop, MAX_RECOMPUTATION)?;
    restrict::drop_idle_instances(&mut scop)?;
    if_convert::mask_holes(&mut scop)?;
    promote::accumulate_in_temporaries(&mut scop)?;
    let spared = if_convert::make_unconditional(&mut scop)?;
    locals::replace_by_temporaries(&mut scop)?;
    privatize::expand_scratch_arrays(&mut scop)?;

    rename::save_pivot_rows(&mut scop)?;
    borders::split_off(&mut scop)?;
    let mut scop = as_written(&scop, fast_math);
    scop.statements = scop.statements.iter().map(|statement| reindex::count_in_results(&scop, statement)).collect();
    layout::transpose_reduced_temporaries(&mut scop);
    Ok((scop, spared))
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
