//! Gives each iteration of the outer loops its own copy of an array that they only use as scratch space.

use crate::analysis::liveness::{operations, reads_follow_writes};
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Array, Computation, Cond, Index, Scop, Statement, Storage, Var, later};
use std::ops::Range;

/// The statements that use an array inside the same `depth` loops.
struct Nest {
    users: Vec<usize>,
    depth: usize,
    /// The loops whose counters go in front of the copy's subscripts.
    copies: Range<usize>,
    /// The first subscripts of all operations, if they pick one row for each iteration.
    row: Vec<Index>,
}

pub fn expand_scratch_arrays(scop: &mut Scop) -> Result<()> {
    for array in 0..scop.arrays.len() {
        for nests in candidates(scop, array) {
            if nests.iter().try_fold(true, |all, nest| Result::Ok(all && nest.starts_afresh(scop, array)?))? {
                expand(scop, array, &nests)?;
                break;
            }
        }
    }
    Ok(())
}

/// The ways to divide an array's users for which copies would pay.
fn candidates(scop: &Scop, array: usize) -> Vec<Vec<Nest>> {
    let positions = 0..scop.statements.len();
    let positions: Vec<usize> =
        positions.filter(|&n| operations(&scop.statements[n], array).next().is_some()).collect();
    let users: Vec<&Statement> = positions.iter().map(|&n| &scop.statements[n]).collect();
    let all = || users.iter().flat_map(|user| operations(user, array));
    let Some((first, Access { subscripts, .. })) = all().next() else { return Vec::new() };
    let is_plain = all().all(|(op, _)| {
        op.guard.is_none()
            && op.ty == first.ty
            && op.ty.bytes() == scop.arrays[array].unit
            && op.data_argument().is_none()
    });
    let is_shared = |level: &usize| {
        users.iter().all(|user| user.depth > *level && user.time[..2 * level + 2] == users[0].time[..2 * level + 2])
            && all().all(|(_, access)| !access.uses(Var::Counter(*level)))
    };
    let depth = (0..).take_while(is_shared).count();
    if scop.arrays[array].storage == Storage::Temporary || !is_plain || depth == 0 || all().all(|(op, _)| op.is_store())
    {
        return Vec::new();
    }

    // Copies cost memory. They pay where each element is worked on for long, and the loops are otherwise independent.
    let works_long = |user: &&Statement| {
        user.depth > depth + subscripts.len() && operations(user, array).any(|(op, _)| op.is_store())
    };
    if users.iter().any(works_long) {
        return vec![vec![Nest { users: positions, depth, copies: 0..depth, row: Vec::new() }]];
    }
    // They also pay for recurrences along a row, which then run side by side and stay in the cache.
    let recurs = |user: &&Statement| {
        let others = |to: &Access| operations(user, array).any(|(_, from)| from.subscripts != to.subscripts);
        operations(user, array).any(|(op, to)| op.is_store() && others(to))
    };
    if !users.iter().any(recurs) {
        return Vec::new();
    }
    [depth + 1, depth].into_iter().filter_map(|depth| sweeps(scop, array, &positions, depth)).collect()
}

/// One nest for each loop at this depth, if each of its iterations uses a single row.
fn sweeps(scop: &Scop, array: usize, users: &[usize], depth: usize) -> Option<Vec<Nest>> {
    let loops = |user: usize| scop.statements[user].time.get(..2 * depth);
    let sweep = |users: &[usize]| {
        let statements = || users.iter().map(|&user| &scop.statements[user]);
        let mut rows = statements().flat_map(|user| operations(user, array)).map(|(_, access)| &access.subscripts);
        let (_, row) = rows.next()?.split_last()?;
        let is_inner = |var| matches!(var, Var::Counter(level) if level >= depth);
        let is_one_row = rows.all(|other| other.starts_with(row))
            && statements().map(|user| user.depth).min()? >= depth
            && statements().map(|user| user.depth).max()? == depth + 1
            && !row.iter().any(|subscript| subscript.vars().into_iter().any(is_inner));
        let copies = match row {
            [] => depth - 1..depth,
            [subscript] if subscript.uses(Var::Counter(depth - 1)) => 0..0,
            _ => return None,
        };
        is_one_row.then(|| Nest { users: users.to_vec(), depth, copies, row: row.to_vec() })
    };
    users.chunk_by(|&a, &b| loops(a) == loops(b)).map(sweep).collect()
}

fn counters(levels: Range<usize>) -> Vec<Index> {
    levels.map(|level| Var::Counter(level).into()).collect()
}

impl Nest {
    fn statements<'a>(&self, scop: &'a Scop) -> impl Iterator<Item = &'a Statement> {
        self.users.iter().map(|&user| &scop.statements[user])
    }

    fn starts_afresh(&self, scop: &Scop, array: usize) -> Result<bool> {
        let users: Vec<_> = self.statements(scop).map(|user| (user, Set::new(&user.domain))).collect();
        let outer = counters(0..self.depth);
        reads_follow_writes(&users, array, &Cond::all_equal(&outer, &later(&outer)))
    }

    fn loops<'a>(&self, scop: &'a Scop) -> &'a [Index] {
        &scop.statements[self.users[0]].time[..2 * self.depth]
    }

    /// An element's subscripts, with new counters for those that vary in one iteration.
    fn element(&self, rank: usize) -> Vec<Index> {
        [self.row.clone(), counters(self.depth..self.depth + rank - self.row.len())].concat()
    }

    /// The iterations, with the elements that each writes.
    fn written(&self, scop: &Scop, array: usize, rank: usize) -> Set {
        let (varying, depth) = (later(&self.element(rank)[self.row.len()..]), self.depth);
        let parts = self.statements(scop).flat_map(|user| {
            operations(user, array).filter(|(op, _)| op.is_store()).map(|(_, access)| {
                let pairs = user.domain.clone() & Cond::all_equal(&access.subscripts[self.row.len()..], &varying);
                Set::new(&pairs).exists(|var| matches!(var, Var::Counter(level) if level >= depth))
            })
        });
        Set::union_of(parts)
            .renamed(|var| if let Var::Later(level) = var { Var::Counter(level) } else { var })
            .simplified()
    }
}

fn expand(scop: &mut Scop, array: usize, nests: &[Nest]) -> Result<()> {
    let original = scop.clone();
    let Some((op, access)) = original.statements.iter().flat_map(|user| operations(user, array)).next() else {
        return Ok(());
    };
    let rank = access.subscripts.len();
    let written: Vec<Set> = nests.iter().map(|nest| nest.written(&original, array, rank)).collect();
    // Backwards, so that new statements do not move the users that are still to come.
    for (nest, own) in nests.iter().zip(&written).rev() {
        let (copy, Array { name, unit, .. }) = (scop.arrays.len(), &original.arrays[array]);
        scop.arrays.push(Array { name: format!("{name}.copy"), storage: Storage::Temporary, unit: *unit });
        let private = |subscripts: &[Index]| Access::new(copy, [&counters(nest.copies.clone()), subscripts].concat());
        let redirect =
            |access: &Access| if access.array == array { private(&access.subscripts) } else { access.clone() };
        for &user in &nest.users {
            scop.statements[user].body = scop.statements[user].body.map(redirect, Index::clone);
        }

        // The array itself gets each element's last value.
        let (element, loops) = (nest.element(rank), nest.loops(&original));
        let overwritten = nests.iter().zip(&written).map(|(other, again)| {
            let is_same = Cond::all_equal(&element, &later(&other.element(rank)));
            let is_after = Cond::precedes(loops, &later(other.loops(&original)));
            again.later().given(&(is_same & is_after)).exists(|var| matches!(var, Var::Later(_)))
        });
        let last = own.minus(&Set::union_of(overwritten)).simplified();
        if last.is_empty()? {
            continue;
        }
        let (varying, body_end) = (&element[nest.row.len()..], Index::from(i64::from(i32::MAX) * (array as i64 + 1)));
        let inside = varying.iter().flat_map(|counter| [body_end.clone(), counter.clone()]);
        let time = loops.iter().cloned().chain(inside).chain([body_end.clone()]).collect();
        let body = Computation::copy(private(&element), Access::new(array, element.clone()), op.ty);
        let after = scop.statements.iter().rposition(|statement| statement.time.starts_with(loops));
        let statement = Statement { depth: nest.depth + varying.len(), domain: last.to_cond()?, time, body };
        scop.statements.insert(after.map_or(0, |after| after + 1), statement);
    }
    Ok(())
}
