//! Rewrites of a region that keep its meaning and make it easier to schedule.

mod coordinates;
mod pivots;
mod privatize;
pub mod reductions;
mod rotation;
mod updates;

pub use coordinates::follower;
pub use privatize::reads_follow_writes;
pub use updates::store_only_changes;

use polyopt_isl::Result;
use polyopt_model::{Index, Scop, Statement, Var};
use std::collections::BTreeSet;

/// Also returns the arrays that need [`store_only_changes`].
pub fn prepare(scop: &Scop, fast_math: bool) -> Result<(Scop, BTreeSet<usize>)> {
    let mut scop = scop.clone();
    rotation::unroll_rotating_loops(&mut scop);
    let spared = updates::make_unconditional(&mut scop)?;
    privatize::expand_scratch_arrays(&mut scop)?;
    pivots::save_pivot_rows(&mut scop)?;
    Ok((as_written(&scop, fast_math), spared))
}

/// The region as users see it and schedule it: the same statements, counted in their subscripts.
pub fn as_written(scop: &Scop, fast_math: bool) -> Scop {
    let mut scop = scop.clone();
    for statement in &mut scop.statements {
        reductions::name_minima_and_maxima(&mut statement.body);
        if fast_math {
            reductions::allow_reordering(&mut statement.body);
        }
        *statement = coordinates::count_in_subscripts(statement);
    }
    scop
}

/// The same order, with `j` for the time of a loop that runs `j` from `i`. That is easier to read and to edit.
pub fn with_plain_times(scop: &Scop) -> Scop {
    let mut plain = scop.clone();
    for statement in &mut plain.statements {
        let time = statement.time.clone();
        for depth in (0..statement.depth).filter(|depth| 2 * depth + 1 < time.len()) {
            let (level, counter) = (2 * depth + 1, Var::Counter(depth));
            let is_inside =
                |other: &&Statement| (0..level).step_by(2).all(|place| other.time.get(place) == time.get(place));
            let all_agree =
                scop.statements.iter().filter(is_inside).all(|other| other.time.starts_with(&time[..=level]));
            let has_inner = time[..=level].iter().any(|step| step.any_var(&mut |var| var > counter));
            if let Some(slope) = time[level].slope(counter).filter(|_| all_agree && !has_inner) {
                statement.time[level] = Index::from(counter) * slope.signum();
            }
        }
    }
    plain
}

/// How often each loop has gone round, in terms of the counters that [`as_written`] gives the statement.
pub fn iteration_numbers(statement: &Statement) -> Vec<Index> {
    let marked = Statement { time: statement.counters().map(Index::from).collect(), ..statement.clone() };
    as_written(&Scop { statements: vec![marked], ..Scop::default() }, false).statements.remove(0).time
}
