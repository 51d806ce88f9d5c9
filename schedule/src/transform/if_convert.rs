//! Turns `if (c) x = v` into `x = c ? v : x` where a loop updates `x`, so that it can be a reduction or a contraction.
//!
//! An element that the source never writes may be read-only, or in use by another thread. So in the finished code, stores
//! to such an array leave out the values that have not changed.

use crate::analysis::footprint::Footprint;
use polyopt_isl::Result;
use polyopt_model::{Access, Cond, Kind, Op, Scop, Statement, Type};
use std::collections::BTreeSet;

/// Returns the arrays in which only changed elements may be stored.
pub fn make_unconditional(scop: &mut Scop) -> Result<BTreeSet<usize>> {
    let (original, mut spared) = (scop.clone(), BTreeSet::new());
    for statement in &mut scop.statements {
        let Some(array) = select_instead(statement) else { continue };
        let Some(footprint) = Footprint::of(&original, array) else { continue };
        let surely = footprint.units(|op| op.is_store() && op.place().is_some_and(|access| access.is_sure));
        if !footprint.units(Op::is_store).is_subset(&surely)? {
            spared.insert(array);
        }
    }
    Ok(spared)
}

/// Returns the array, if the statement was changed.
fn select_instead(statement: &mut Statement) -> Option<usize> {
    let [(store, target)] = statement.body.stores().collect::<Vec<_>>()[..] else { return None };
    let (guard, element) = (store.guard?, Access::new(target.array, target.subscripts.clone()));
    let is_old = |op: &Op<Access>| op.is_load() && op.place() == Some(&element) && op.ty == store.ty;
    let old = statement.body.ops.iter().position(|op| is_old(op) && op.guard.is_none())?;
    let is_repeated = statement.counters().any(|counter| !target.uses(counter));
    let is_plain = store.ty.fills_its_bytes() && store.ty != Type::Pointer && target.when == Cond::TRUE;
    if !is_repeated || !is_plain || !statement.body.ops.last()?.is_store() {
        return None;
    }
    let store = statement.body.ops.pop()?;
    let value = statement.body.add(Kind::Select, store.ty, &[guard, store.args[0], old]);
    statement.body.add(Kind::Store(element.clone()), store.ty, &[value]);
    Some(element.array)
}
