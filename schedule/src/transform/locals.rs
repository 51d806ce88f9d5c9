//! Gives each iteration its own copy of an array that the source declares inside a loop.

use crate::analysis::footprint::elements;
use crate::analysis::liveness::operations;
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Array, Cond, Index, Kind, Op, Scop, Statement, Storage, Var, later};

pub fn replace_by_temporaries(scop: &mut Scop) -> Result<()> {
    for (array, depth) in scop.scratch.clone() {
        let Array { name, unit, .. } = scop.arrays[array].clone();
        let users = || scop.statements.iter().filter(|user| operations(user, array).next().is_some());
        let is_plain = |user: &Statement| {
            operations(user, array).all(|(op, _)| op.ty.bytes() == unit && op.data_argument().is_none())
                && users().all(|other| other.time.get(..2 * depth).is_some_and(|loops| user.time.starts_with(loops)))
        };
        // An innermost loop may have been rolled up since, and then counts other iterations.
        if depth == 0 || !users().all(is_plain) || users().all(|user| user.depth == depth) {
            continue;
        }
        let (copy, outer) =
            (scop.arrays.len(), Vec::from_iter((0..depth).map(|level| Index::from(Var::Counter(level)))));
        scop.arrays.push(Array { name, storage: Storage::Temporary, unit });
        redirect(scop, array, |access| Access {
            array: copy,
            subscripts: [&outer, &access.subscripts[..]].concat(),
            ..access.clone()
        });
        move_into_final_elements(scop, copy)?;
    }
    Ok(())
}

fn redirect(scop: &mut Scop, array: usize, to: impl Fn(&Access) -> Access) {
    for statement in &mut scop.statements {
        statement.body =
            statement.body.map(|access| if access.array == array { to(access) } else { access.clone() }, Index::clone);
    }
}

/// Where each element of a temporary ends up in one of an array that is idle until then, that one can hold it throughout.
fn move_into_final_elements(scop: &mut Scop, copy: usize) -> Result<()> {
    let is_user = |statement: &Statement| operations(statement, copy).next().is_some();
    let Some((first, last)) = scop.statements.iter().position(is_user).zip(scop.statements.iter().rposition(is_user))
    else {
        return Ok(());
    };
    let (window, end) = (&scop.statements[first..=last], &scop.statements[last]);
    let ([(store, target)], own) =
        (&end.body.stores().collect::<Vec<_>>()[..], Vec::from_iter(end.counters().map(Index::from)))
    else {
        return Ok(());
    };
    let uses_of = |array: usize| window.iter().flat_map(move |statement| operations(statement, array));
    let is_plain = target.is_sure
        && scop.arrays[target.array].storage != Storage::Temporary
        && store.ty.bytes() == scop.arrays[target.array].unit
        && uses_of(target.array).count() == 1
        && uses_of(copy).all(|(op, _)| op.ty == store.ty)
        && operations(end, copy).all(|(_, access)| access.subscripts == own);
    let (domain, is_shared) = (Set::new(&end.domain), Cond::all_equal(&target.subscripts, &later(&target.subscripts)));
    let used = Set::union_of(window.iter().map(|user| elements(scop, user, &Set::new(&user.domain), copy, |_| true)));
    if !is_plain
        || !used.is_subset(&domain.later())?
        || !domain.and(&domain.later()).given(&is_shared).implies(&Cond::all_equal(&own, &later(&own)))?
    {
        return Ok(());
    }
    let target = (*target).clone();
    redirect(scop, copy, |access| {
        let at = |var| if let Var::Counter(level) = var { Some(access.subscripts[level].clone()) } else { None };
        Access {
            array: target.array,
            subscripts: target.subscripts.iter().map(|own| own.substitute(&at)).collect(),
            ..access.clone()
        }
    });
    if matches!(&scop.statements[last].body.ops[..], [Op { kind: Kind::Load(from), .. }, Op { kind: Kind::Store(to), .. }] if from == to)
    {
        scop.statements.remove(last);
    }
    Ok(())
}
