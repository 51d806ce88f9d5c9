//! Undoes loop unrolling, peeling and tail duplication, by joining statements that are copies of each other.
//!
//! Nothing here trusts the compiler that made the copies: a statement is absorbed only if its instances
//! compute the same as the instances that replace them, in an order that is as good.

use super::builder::Builder;
use super::scalars::loops;
use crate::arrays::shape::quotient;
use crate::reason::Result;
use polyopt_isl::Set;
use polyopt_model::{Access, Atom, Computation, Cond, Index, Kind, Op, Statement, Var};
use std::cell::RefCell;
use std::ops::Range;

pub fn reroll(builder: &mut Builder, statements: &mut Vec<Statement>) -> Result<()> {
    join_alternatives(statements)?;
    let mut start = 0;
    while start < statements.len() {
        let body = innermost_loop_at(statements, start);
        start = body.end.max(start + 1);
        if body.is_empty() {
            continue;
        }
        let separable =
            statements[body.clone()].iter().map(|s| reads_miss_target(builder, s)).collect::<Result<Vec<_>>>()?;
        let rolled = roll(&statements[body.clone()], &separable).map(with_simple_domains).transpose()?;
        let count = rolled.as_ref().map_or(body.len(), Vec::len);
        if let Some(rolled) = rolled {
            statements.splice(body.clone(), rolled);
        }
        let mut body = body.start..body.start + count;
        while absorb_neighbours(statements, &mut body, false)? || absorb_neighbours(statements, &mut body, true)? {}
        start = body.end;
    }
    join_alternatives(statements)
}

/// The statements of the innermost loop that begins at `start`, if none is in a deeper one.
fn innermost_loop_at(statements: &[Statement], start: usize) -> Range<usize> {
    let head = &statements[start];
    let inside = |statement: &&Statement| statement.time.starts_with(loops(head));
    let members: Vec<_> = statements[start..].iter().take_while(inside).collect();
    let is_whole = head.depth > 0 && !statements[..start].iter().any(|earlier| inside(&earlier));
    let is_plain = members.iter().all(|member| member.depth == head.depth);
    start..if is_whole && is_plain { start + members.len() } else { start }
}

fn with_simple_domains(mut statements: Vec<Statement>) -> Result<Vec<Statement>> {
    for statement in &mut statements {
        statement.domain = Set::new(&statement.domain).convex_if_possible()?.to_cond()?;
    }
    Ok(statements)
}

/// A body without its indices, and the indices in order.
fn skeleton(body: &Computation<Access>) -> (Computation<Access>, Vec<Index>) {
    let indices = RefCell::new(Vec::new());
    let take = |index: &Index| {
        indices.borrow_mut().push(index.clone());
        Index::default()
    };
    // A copy that LLVM could evaluate has a constant where the loop has a counter.
    let mut body = body.clone();
    for op in &mut body.ops {
        if let (Kind::Constant(bits), polyopt_model::Type::Int(_)) = (&op.kind, op.ty) {
            op.kind = Kind::Index((*bits as i64).into());
        }
    }
    let has_conditions =
        body.ops.iter().any(|op| matches!(op.kind, Kind::Test(_)) || op.place().is_some_and(|a| !a.when.is_true()));
    (if has_conditions { body } else { body.map(|access| access.map(&take), take) }, indices.into_inner())
}

/// Whether two bodies do the same throughout `domain`.
fn agree(first: &Computation<Access>, second: &Computation<Access>, domain: &Cond) -> Result<bool> {
    let (first, second) = (skeleton(first), skeleton(second));
    let same = Cond::all_equal(&first.1, &second.1);
    Ok(first.0 == second.0 && same.is_affine() && (same.is_true() || Set::new(domain).implies(&same)?))
}

/// The value of `counter` at which `pattern` would have the indices of `copy`, judged by one index.
fn iteration_of(copy: &Statement, pattern: &Statement, counter: Var) -> Option<Index> {
    let (copy, pattern) = (skeleton(&copy.body), skeleton(&pattern.body));
    let pairs =
        || copy.1.iter().zip(&pattern.1).filter_map(|(c, p)| Some((c, p, p.stride(counter).filter(|s| !s.is_zero())?)));
    let (copied, original, stride) =
        pairs().min_by_key(|(_, _, stride)| stride.as_constant().is_none()).filter(|_| copy.0 == pattern.0)?;
    Some(quotient(&(copied - original.with(counter, &0.into())), &stride)).filter(Index::is_affine)
}

fn at_iteration(statement: &Statement, counter: Var, value: &Index) -> Statement {
    statement.substitute(&|var| (var == counter).then(|| value.clone()))
}

/// The loop of which `body` is several iterations.
fn roll(body: &[Statement], separable: &[bool]) -> Option<Vec<Statement>> {
    const MAX_FACTOR: usize = 64;
    (2..=MAX_FACTOR).rev().find_map(|factor| {
        let copies: Vec<Statement> = body
            .iter()
            .zip(separable)
            .flat_map(|(statement, &separable)| {
                separable.then(|| split_chain(statement, factor)).flatten().unwrap_or_else(|| vec![statement.clone()])
            })
            .collect();
        copies.len().is_multiple_of(factor).then(|| roll_by(&copies, factor as i64)).flatten()
    })
}

fn roll_by(copies: &[Statement], factor: i64) -> Option<Vec<Statement>> {
    let counter = Var::Counter(copies[0].depth - 1);
    let scaled = Index::from(counter) * factor;
    let slowed = |index: &Index| {
        let stride = index.stride(counter).and_then(|stride| stride.exact_div(factor));
        stride.map_or(index.clone(), |stride| index.with(counter, &0.into()) + stride * counter)
    };
    // For each copy: the iteration that it is, and its statement in the rolled loop.
    let mut roles: Vec<Option<(i64, usize)>> = vec![None; copies.len()];
    let mut rolled: Vec<Statement> = Vec::new();
    while roles.contains(&None) {
        let (pattern, members) = (0..copies.len()).filter(|&first| roles[first].is_none()).find_map(|first| {
            let pattern = Statement {
                body: copies[first].body.map(|access| access.map(&slowed), slowed),
                ..copies[first].clone()
            };
            let member = |step: i64| {
                let expected = skeleton(&at_iteration(&pattern, counter, &(&scaled + step)).body);
                (0..copies.len()).find(|&other| roles[other].is_none() && skeleton(&copies[other].body) == expected)
            };
            let members =
                (0..factor).map(member).collect::<Option<Vec<_>>>().filter(|members| members[0] != members[1])?;
            Some((pattern, members))
        })?;
        members.iter().zip(0..).for_each(|(&member, step)| roles[member] = Some((step, rolled.len())));
        // An exit between two copies gives them different domains.
        let domain_of = |member: usize| copies[member].domain.with(counter, &Index::from(counter).floor_div(factor));
        let domain = match members.iter().all(|&member| copies[member].domain == pattern.domain) {
            true => domain_of(members[0]),
            false => Cond::any(
                members
                    .iter()
                    .zip(0..)
                    .map(|(&member, step)| domain_of(member) & Index::from(counter).modulo(factor).equals(step)),
            ),
        };
        rolled.push(Statement { domain, ..pattern });
    }
    // Vector code interleaves iterations. That can be undone where the copies that change places are independent.
    for (position, earlier) in copies.iter().enumerate() {
        if copies
            .iter()
            .zip(&roles)
            .skip(position)
            .any(|(later, role)| *role < roles[position] && may_conflict(earlier, later))
        {
            return None;
        }
    }
    // A loop that follows a prologue counts from wherever that stopped.
    let start = skeleton(&rolled[0].body).1.iter().find_map(|index| {
        let stride = index.stride(counter)?.as_constant().filter(|&stride| stride != 0)?;
        index.filter(|factors| matches!(factors, [atom] if !matches!(atom, Atom::Var(_)))).exact_div(stride)
    });
    let from_zero = Index::from(counter) - start.filter(Index::is_affine).unwrap_or_default();
    let mut places: Vec<Vec<Index>> = copies.iter().map(|copy| copy.time.clone()).collect();
    let finish = |(statement, time): (Statement, Vec<Index>)| Statement {
        time,
        ..at_iteration(&statement, counter, &from_zero)
    };
    places.dedup();
    (places.len() >= rolled.len()).then(|| rolled.into_iter().zip(places).map(finish).collect())
}

/// Within one iteration.
fn may_conflict(first: &Statement, second: &Statement) -> bool {
    first.body.accesses().any(|(a, here)| {
        second.body.accesses().filter(|(b, there)| here.array == there.array && (a.is_store() || b.is_store())).any(
            |(b, there)| {
                let distance =
                    here.subscripts.first().zip(there.subscripts.first()).and_then(|(x, y)| (x - y).as_constant());
                distance.is_none_or(|distance| distance < b.ty.bytes() && distance > -a.ty.bytes())
            },
        )
    })
}

/// Whether a statement updates one element throughout its loop, and reads it under no other name.
fn reads_miss_target(builder: &mut Builder, statement: &Statement) -> Result<bool> {
    let [(store, target)] = statement.body.stores().collect::<Vec<_>>()[..] else { return Ok(false) };
    if target.uses(Var::Counter(statement.depth - 1)) {
        return Ok(false);
    }
    let domain = Set::new(&statement.domain);
    for (load, access) in statement.body.loads().filter(|(_, access)| access.array == target.array && *access != target)
    {
        let overlap = builder.overlap((target, store.ty.bytes(), &domain), (access, load.ty.bytes(), &domain))?;
        let same_instance = |var| if let Var::Later(depth) = var { Some(Var::Counter(depth).into()) } else { None };
        if domain.admits(&overlap.substitute(&same_instance))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Cuts `x = f(f(f(x, a), b), c)` into `parts` updates of `x`.
fn split_chain(statement: &Statement, parts: usize) -> Option<Vec<Statement>> {
    let ops = &statement.body.ops;
    let [(store, target)] = statement.body.stores().collect::<Vec<_>>()[..] else { return None };
    if ops.iter().any(|op| op.guard.is_some() || op.sets_errno()) {
        return None;
    }
    // The operations that depend on the old value, of which every `stride`-th is an update's result.
    let mut chain = vec![ops.iter().position(|op| op.is_load() && op.place() == Some(target))?];
    for (position, op) in ops.iter().enumerate().filter(|(_, op)| !op.is_store()) {
        if op.args.iter().any(|arg| chain.contains(arg)) {
            chain.push(position);
        }
    }
    let stride = (chain.len() - 1) / parts;
    if stride == 0 || stride * parts + 1 != chain.len() || chain.last() != store.args.first() {
        return None;
    }
    let part = |n: usize| {
        let (before, after) = (chain[n * stride], chain[(n + 1) * stride]);
        let mut body = Computation { ops: ops[..=after].to_vec() };
        let reaches_back = chain[n * stride + 1..=(n + 1) * stride]
            .iter()
            .any(|&op| ops[op].args.iter().any(|arg| chain[..n * stride].contains(arg)));
        body.ops[before] = ops[chain[0]].clone();
        body.ops.push(Op { args: vec![after], ..store.clone() });
        (!reaches_back && ops[before].ty == store.ty).then(|| Statement { body: body.pruned(), ..statement.clone() })
    };
    (0..parts).map(part).collect()
}

/// Makes the statements just before or after a loop part of it, if they are further iterations.
fn absorb_neighbours(statements: &mut Vec<Statement>, body: &mut Range<usize>, after: bool) -> Result<bool> {
    let count = body.len();
    let Some(start) = (if after { Some(body.end) } else { body.start.checked_sub(count) }) else { return Ok(false) };
    let Some(copies) = statements.get(start..start + count) else { return Ok(false) };
    let (patterns, first) = (&statements[body.clone()], &copies[0]);
    let (depth, counter) = (patterns[0].depth, Var::Counter(patterns[0].depth - 1));
    let is_loop = first.depth == depth && innermost_loop_at(statements, start).len() == count;
    let is_beside = |copy: &Statement| copy.time.starts_with(&patterns[0].time[..2 * depth - 2]);
    if !(is_loop || copies.iter().all(|copy| copy.depth == depth - 1)) || !copies.iter().all(is_beside) {
        return Ok(false);
    }
    let Some(iteration) = iteration_of(first, &patterns[0], counter) else { return Ok(false) };
    let shift = &iteration - Index::from(counter) * i64::from(is_loop);
    if shift.uses(counter) {
        return Ok(false);
    }
    for (copy, pattern) in copies.iter().zip(patterns) {
        if !agree(&copy.body, &at_iteration(pattern, counter, &iteration).body, &copy.domain)? {
            return Ok(false);
        }
    }
    let gained = |copy: &Statement| match is_loop {
        true => copy.domain.with(counter, &(Index::from(counter) - &shift)),
        false => copy.domain.clone() & shift.equals(counter),
    };
    let all_own = Set::new(&Cond::any(patterns.iter().map(|pattern| pattern.domain.clone())));
    let all_gained =
        Set::new(&Cond::any(copies.iter().map(gained))).renamed(|var| if var == counter { var.later() } else { var });
    let (moved, here) = (Index::from(counter.later()), Index::from(counter));
    if all_own.and(&all_gained).admits(&if after { moved.is_le(here) } else { moved.is_ge(here) })? {
        return Ok(false);
    }
    let grown = patterns
        .iter()
        .zip(copies)
        .map(|(pattern, copy)| Statement { domain: pattern.domain.clone() | gained(copy), ..pattern.clone() });
    let grown = with_simple_domains(grown.collect())?;
    statements.splice(body.clone(), grown);
    statements.drain(start..start + count);
    if !after {
        *body = start..start + count;
    }
    Ok(true)
}

/// Joins statements that do the same on different branches.
fn join_alternatives(statements: &mut Vec<Statement>) -> Result<()> {
    let mut later = 1;
    while later < statements.len() {
        let mut joined = false;
        for earlier in (0..later).rev() {
            if let Some((position, statement)) = joined_pair(statements, earlier, later)? {
                statements[position] = statement;
                statements.remove(earlier + later - position);
                joined = true;
                break;
            }
        }
        later += usize::from(!joined);
    }
    Ok(())
}

/// One statement for two, and which of their positions it takes.
fn joined_pair(statements: &[Statement], earlier: usize, later: usize) -> Result<Option<(usize, Statement)>> {
    let (first, second) = (&statements[earlier], &statements[later]);
    if loops(first) != loops(second) || skeleton(&first.body).0 != skeleton(&second.body).0 {
        return Ok(None);
    }
    let body = if agree(&first.body, &second.body, &second.domain)? {
        &first.body
    } else if agree(&first.body, &second.body, &first.domain)? {
        &second.body
    } else {
        return Ok(None);
    };
    // A statement may move past those that never run in the same iteration as it does.
    let can_pass = |mover: &Statement, passed: &[Statement]| -> Result<bool> {
        let domain = Set::new(&mover.domain);
        passed.iter().try_fold(true, |can, other| Ok(can && !domain.admits(&other.domain)?))
    };
    let position = if can_pass(second, &statements[earlier..later])? {
        earlier
    } else if can_pass(first, &statements[earlier + 1..=later])? {
        later
    } else {
        return Ok(None);
    };
    let domain = Set::new(&(first.domain.clone() | second.domain.clone())).convex_if_possible()?.to_cond()?;
    Ok(Some((position, Statement { domain, body: body.clone(), ..statements[position].clone() })))
}
