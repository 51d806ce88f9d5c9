//! Gives each iteration of the outer loops its own copy of an array that they only use as scratch space.

use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Array, Computation, Cond, Index, Scop, Statement, Storage, Var, later};

pub fn expand_scratch_arrays(scop: &mut Scop) -> Result<()> {
    for array in 0..scop.arrays.len() {
        let users: Vec<&Statement> =
            scop.statements.iter().filter(|s| s.body.accesses().any(|(_, a)| a.array == array)).collect();
        let accesses =
            || users.iter().flat_map(|user| user.body.accesses()).filter(|(_, access)| access.array == array);
        let Some((first, _)) = accesses().next() else { continue };
        let is_plain = accesses().all(|(op, access)| {
            op.guard.is_none()
                && op.ty == first.ty
                && op.ty.bytes() == scop.arrays[array].unit
                && !access.subscripts.is_empty()
        });
        let is_shared = |level: &usize| {
            users.iter().all(|user| user.depth > *level && user.time[..2 * level + 2] == users[0].time[..2 * level + 2])
                && accesses().all(|(_, access)| !access.uses(Var::Counter(*level)))
        };
        let depth = (0..).take_while(is_shared).count();
        let is_read = accesses().any(|(op, _)| op.is_load());
        // Copies cost memory. They pay where each element is worked on for long, and the loops are otherwise independent.
        let works_long = users
            .iter()
            .any(|user| user.body.stores().any(|(_, a)| a.array == array && user.depth > depth + a.subscripts.len()));
        if scop.arrays[array].storage != Storage::Temporary
            && is_plain
            && depth > 0
            && is_read
            && works_long
            && starts_afresh(&users, array, depth)?
        {
            expand(scop, array, depth)?;
        }
    }
    Ok(())
}

fn counters(depth: usize) -> Vec<Index> {
    (0..depth).map(|level| Var::Counter(level).into()).collect()
}

/// Whether each read follows a write of its element in the same iteration of the outer `depth` loops.
fn starts_afresh(users: &[&Statement], array: usize, depth: usize) -> Result<bool> {
    let outer = counters(depth);
    for reader in users {
        for (_, read) in reader.body.loads().filter(|(_, access)| access.array == array) {
            let mut uncovered = Set::new(&reader.domain);
            for writer in users {
                for (_, written) in writer.body.stores().filter(|(_, access)| access.array == array) {
                    let feeds = Cond::all_equal(&later(&written.subscripts), &read.subscripts)
                        & Cond::all_equal(&outer, &later(&outer))
                        & Cond::precedes(&later(&writer.time), &reader.time);
                    let covered =
                        Set::new(&writer.domain).later().given(&feeds).exists(|var| matches!(var, Var::Later(_)));
                    uncovered = uncovered.minus(&covered);
                }
            }
            if !uncovered.is_empty()? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

fn expand(scop: &mut Scop, array: usize, depth: usize) -> Result<()> {
    let copy = scop.arrays.len();
    scop.arrays.push(Array {
        name: format!("{}.copy", scop.arrays[array].name),
        storage: Storage::Temporary,
        unit: scop.arrays[array].unit,
    });
    let private = |subscripts: &[Index]| Access::new(copy, [&counters(depth), subscripts].concat());
    let (mut written, mut last) = (Set::none(), None);
    for (position, statement) in scop.statements.iter_mut().enumerate() {
        for (op, access) in statement.body.accesses().filter(|(_, access)| access.array == array) {
            last = Some((position, op.ty, access.subscripts.len()));
            if op.is_store() {
                let element: Vec<Index> = (0..access.subscripts.len()).map(|n| Var::Later(depth + n).into()).collect();
                let pairs = Set::new(&(statement.domain.clone() & Cond::all_equal(&access.subscripts, &element)));
                written = written.or(&pairs.exists(|var| matches!(var, Var::Counter(level) if level >= depth)));
            }
        }
        statement.body = statement.body.map(
            |access| if access.array == array { private(&access.subscripts) } else { access.clone() },
            Index::clone,
        );
    }
    let Some((position, ty, rank)) = last else { return Ok(()) };

    // The array itself gets each element's last value.
    let written =
        written.renamed(|var| if let Var::Later(level) = var { Var::Counter(level) } else { var }).simplified();
    let outer = counters(depth);
    let again =
        written.renamed(|var| if matches!(var, Var::Counter(level) if level < depth) { var.later() } else { var });
    let overwritten = again.given(&Cond::precedes(&outer, &later(&outer)));
    let domain = written.minus(&overwritten.exists(|var| matches!(var, Var::Later(_)))).simplified().to_cond()?;
    let element = &counters(depth + rank)[depth..];
    let body_end = Index::from(i64::from(i32::MAX) * (array as i64 + 1));
    let mut time = scop.statements[position].time[..2 * depth].to_vec();
    time.extend(element.iter().flat_map(|counter| [body_end.clone(), counter.clone()]).chain([body_end.clone()]));
    let body = Computation::copy(private(element), Access::new(array, element.to_vec()), ty);
    let after = scop
        .statements
        .iter()
        .rposition(|statement| statement.time.starts_with(&time[..2 * depth]))
        .unwrap_or(position);
    scop.statements.insert(after + 1, Statement { depth: depth + rank, domain, time, body });
    Ok(())
}
