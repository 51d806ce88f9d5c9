//! Turns `if (c) x = v` into `x = c ? v : x` where a loop updates `x`, so that it can be a reduction or a contraction.
//!
//! An element that the source never writes may be read-only, or in use by another thread. So in the finished code, stores
//! to such an array leave out the values that have not changed.

use crate::analysis::footprint::{Footprint, elements};
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Binary, Computation, Cond, Kind, Op, Scop, Statement, Storage, Type, Var};
use std::collections::BTreeSet;

/// Returns the arrays in which only changed elements may be stored.
pub fn make_unconditional(scop: &mut Scop) -> Result<BTreeSet<usize>> {
    let (original, mut spared) = (scop.clone(), BTreeSet::new());
    for statement in &mut scop.statements {
        let Some(array) = select_instead(statement, &original) else { continue };
        let Some(footprint) = Footprint::of(&original, array) else { continue };
        let surely = footprint.units(|op| op.is_store() && op.place().is_some_and(|access| access.is_sure));
        if !footprint.units(Op::is_store).is_subset(&surely)? {
            spared.insert(array);
        }
    }
    Ok(spared)
}

/// Returns the array, if the statement was changed.
fn select_instead(statement: &mut Statement, scop: &Scop) -> Option<usize> {
    let [(store, target)] = statement.body.stores().collect::<Vec<_>>()[..] else { return None };
    let (guard, element) = (store.guard?, Access::new(target.array, target.subscripts.clone()));
    let is_old = |op: &Op<Access>| op.is_load() && op.place() == Some(&element) && op.ty == store.ty;
    let is_temporary = scop.arrays[target.array].storage == Storage::Temporary;
    let reads_old = |op: &Op<Access>| {
        op.is_load()
            && op.place().is_some_and(|own| (own.array, &own.subscripts) == (element.array, &element.subscripts))
    };
    let old = statement.body.ops.iter().position(|op| is_old(op) && op.guard.is_none());
    if old.is_none() && !(is_temporary && statement.body.ops.iter().any(reads_old)) {
        return None;
    }
    let is_repeated = statement.counters().any(|counter| !target.uses(counter));
    let is_plain = store.ty.fills_its_bytes() && store.ty != Type::Pointer && target.when == Cond::TRUE;
    if !is_repeated || !is_plain || !statement.body.ops.last()?.is_store() {
        return None;
    }
    let store = statement.body.ops.pop()?;
    let old = old.unwrap_or_else(|| statement.body.add(Kind::Load(element.clone()), store.ty, &[]));
    let value = statement.body.add(Kind::Select, store.ty, &[guard, store.args[0], old]);
    statement.body.add(Kind::Store(element.clone()), store.ty, &[value]);
    Some(element.array)
}

/// Where a sum leaves out one term, as with `if (j != i)`, its loop visits that too, under a mask. Then all rows have the
/// same range, and can run side by side.
pub fn mask_holes(scop: &mut Scop) -> Result<()> {
    let original = scop.clone();
    for statement in scop.statements.iter_mut().filter(|own| own.depth > 1 && matches!(own.domain, Cond::Any(_))) {
        let (term, domain) = (Var::Counter(statement.depth - 1), Set::new(&statement.domain));
        let whole = domain.hull().and(&domain.without_counters().hull());
        let Cond::Zero(hole) = whole.minus(&domain).simplified().equalities().to_cond()? else { continue };
        let is_sum = hole.uses(term) && statement.body.stores().all(|(_, target)| !target.uses(term));

        let is_term = !hole.equals(0);
        if is_sum && whole.given(&is_term).equals(&domain)? && reads_only_what_exists(&original, statement, &whole)? {
            (statement.body, statement.domain) = (only_if(&statement.body, is_term), whole.to_cond()?);
        }
    }
    Ok(())
}

fn reads_only_what_exists(scop: &Scop, statement: &Statement, instances: &Set) -> Result<bool> {
    for (load, access) in statement.body.loads().filter(|(load, _)| load.guard.is_none()) {
        let Some(footprint) = Footprint::of(scop, access.array) else { continue };
        let sure = footprint.units(|op| op.place().is_some_and(|own| own.is_sure && !own.subscripts.is_empty()));
        let needed = elements(scop, statement, instances, access.array, |op| op == load);
        if load.data_argument().is_some() || !needed.is_subset(&sure)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// With a guard on all that has an effect or may raise an exception.
fn only_if(computation: &Computation<Access>, cond: Cond) -> Computation<Access> {
    let (mut body, mut moved) = (Computation::default(), Vec::new());
    let [holds, never] = [Kind::Test(cond), Kind::Constant(0)].map(|kind| body.add(kind, Type::BOOL, &[]));
    for op in &computation.ops {
        let is_felt = op.has_effect() || computation.is_risky(op) || computation.may_raise(op);
        let mut op = op.clone().rewired(|input| moved[input]);
        op.guard =
            op.guard.map(|own| body.add(Kind::Select, Type::BOOL, &[holds, own, never])).or(is_felt.then_some(holds));
        if let Kind::Store(target) = &mut op.kind {
            target.is_sure = false;
        }
        moved.push(body.push(op));
    }
    body
}

/// With each store to the chosen places left out where the bits are there already.
pub fn changes_only<P: Clone + PartialEq>(
    computation: &Computation<P>,
    is_chosen: impl Fn(&P) -> bool,
) -> Computation<P> {
    let (mut body, mut moved) = (Computation::default(), Vec::new());
    for op in &computation.ops {
        let mut op = op.clone().rewired(|input| moved[input]);
        if let Kind::Store(address) = &op.kind
            && is_chosen(address)
        {
            let old = body.push(Op { guard: op.guard, ..Op::new(Kind::Load(address.clone()), op.ty, &op.args[1..]) });
            let bits = Type::Int(8 * op.ty.bytes() as u32);
            let both = [old, op.args[0]]
                .map(|value| if op.ty.is_floating() { body.add(Kind::Cast("bitcast"), bits, &[value]) } else { value });
            let differs = body.add(Kind::Compare("ne"), Type::BOOL, &both);
            op.guard = Some(
                op.guard.map_or(differs, |guard| body.add(Kind::Binary(Binary::And), Type::BOOL, &[guard, differs])),
            );
        }
        moved.push(body.push(op));
    }
    body
}
