//! Moves a loop that ends on data inside the dense loop that it holds, so that lanes can run around it.

use crate::analysis::dependences::dependences;
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Control, Index, Scop, Statement, Var, later};

/// Where the outer loop holds nothing but its exit and the inner one, whose iterations are independent.
pub fn sink_loops_on_data(mut scop: Scop) -> Result<Scop> {
    for exit in 0..scop.statements.len() {
        if scop.statements[exit].body.control() == Some(Control::Continue)
            && let Some(statements) = interchanged(&scop, exit)?
        {
            statements.into_iter().for_each(|(position, statement)| scop.statements[position] = statement);
        }
    }
    Ok(scop)
}

fn interchanged(scop: &Scop, position: usize) -> Result<Option<Vec<(usize, Statement)>>> {
    let exit = &scop.statements[position];
    let inside = Vec::from_iter(
        (0..scop.statements.len()).filter(|&own| own != position && scop.statements[own].is_in_loop_of(exit)),
    );
    let (outer, inner, level) = (Var::Counter(exit.depth - 1), Var::Counter(exit.depth), 2 * exit.depth - 1);
    let Some(first) = inside.first().map(|&own| &scop.statements[own]).filter(|own| own.depth == exit.depth + 1) else {
        return Ok(None);
    };
    let is_alike = |own: &Statement| {
        own.depth == first.depth
            && own.domain == first.domain
            && own.time[..level + 3] == first.time[..level + 3]
            && own.body.control().is_none()
    };
    // Each iteration of the inner loop gets the exit again.
    let is_repeatable = exit.body.loads().all(|(_, access)| !scop.writes(access.array))
        && !exit.body.ops.iter().any(|op| op.sets_errno());
    let range = Set::new(&first.domain).exists(|var| var == outer);
    if inside[0] < position
        || !is_repeatable
        || !inside.iter().all(|&own| is_alike(&scop.statements[own]))
        || first.time[level + 2].uses(outer)
        || first.time[..=level] != exit.time[..=level]
        || !range.given(&exit.domain).equals(&Set::new(&first.domain))?
    {
        return Ok(None);
    }
    let nest = Scop { statements: inside.iter().map(|&own| scop.statements[own].clone()).collect(), ..scop.clone() };
    let same_run = Cond::all_equal(&first.time[..level], &later(&first.time[..level]));
    for dependence in dependences(&nest)? {
        if !dependence.pairs.given(&same_run).implies(&Index::from(inner).equals(inner.later()))? {
            return Ok(None);
        }
    }
    let time = [&first.time[..level + 3], &exit.time[level + 1..]].concat();
    let repeated = Statement { depth: first.depth, domain: first.domain.clone(), time, body: exit.body.clone() };
    let swap = |(position, statement): (usize, &Statement)| {
        let mut swapped = statement.substitute(&|var| {
            [(outer, inner), (inner, outer)].iter().find(|own| own.0 == var).map(|own| own.1.into())
        });
        swapped.time.swap(level, level + 2);
        (position, swapped)
    };
    Ok(Some(inside.iter().map(|&own| (own, &scop.statements[own])).chain([(position, &repeated)]).map(swap).collect()))
}
