//! Has a panel work on copies of what the program can see.

use super::panel::Division;
use super::{BLOCKS, OTHER_FORM, Part, Phase};
use crate::analysis::footprint::{element, elements};
use crate::transform::Attempt;
use crate::transform::if_convert::changes_only;
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Array, Computation, Cond, Index, Kind, Op, Scop, Statement, Storage, Var};
use std::collections::BTreeSet;

fn is_panel(part: &Part) -> bool {
    Phase::Panel.has(&part.phases[0])
}

/// Whether its data decides for a whole row that it is left alone. In lanes, such rows would cost as much as any.
fn skips_rows(Part { statement, .. }: &Part) -> bool {
    let mut guards = statement.body.stores().filter_map(|(store, target)| store.guard.zip(target.subscripts.first()));
    statement.depth > 2
        && guards.any(|(guard, row)| {
            row.vars()
                .into_iter()
                .any(|var| var > Var::Counter(0) && statement.body.depends_on(guard, |op| op.uses(var)))
        })
}

/// The elements that the wanted accesses of the panel touch in one block.
fn touched(scop: &Scop, parts: &[Part], array: usize, wanted: impl Fn(&Op<Access>) -> bool + Copy) -> Set {
    let of_part =
        |Part { statement, .. }: &Part| elements(scop, statement, &Set::new(&statement.domain), array, wanted);
    Set::union_of(parts.iter().filter(|part| is_panel(part)).map(of_part)).exists(|var| var == BLOCKS[1]).simplified()
}

/// Returns the parts that fill the copies and that store them. `along` is the dimension in which exchanges walk.
pub fn work_on_copies(
    scop: &mut Scop,
    parts: &mut Vec<Part>,
    division: &Division,
    along: Option<usize>,
) -> Attempt<Vec<Part>> {
    let stores = parts.iter().filter(|part| is_panel(part)).flat_map(|part| part.statement.body.stores());
    let targets = BTreeSet::from_iter(stores.map(|(op, target)| (target.array, target.subscripts.len(), op.ty)));
    let mut movers = Vec::new();
    for (array, rank, ty) in targets {
        let Array { name, storage, unit } = scop.arrays[array].clone();
        if storage == Storage::Temporary && !scop.is_result(array) {
            continue;
        }
        let has_other_type =
            |part: &Part| part.statement.body.accesses().any(|(op, access)| access.array == array && op.ty != ty);
        if ty.bytes() != unit || parts.iter().any(has_other_type) {
            return Err(OTHER_FORM);
        }
        let stored = touched(scop, parts, array, Op::is_store);
        // Exchanges come before the copies are stored, since they may move whole rows. So they must not meet.
        for Part { statement, .. } in parts.iter().filter(|part| Phase::Exchanges.has(&part.phases[0])) {
            let is_own = statement.body.stores().any(|(_, target)| target.array == array);
            let met = elements(scop, statement, &Set::new(&statement.domain), array, |_| true);
            if !if is_own { met.and(&stored) } else { met }.is_empty()? {
                return Err(OTHER_FORM);
            }
        }
        let sides = sides(&stored, rank, division)?;
        // Lanes take the rows that are exchanged, or else those of the block.
        let is_transposed = rank == 2
            && !parts.iter().any(skips_rows)
            && along.map_or(sides[0].conjuncts().len() > sides[1].conjuncts().len(), |along| along == 1);
        let (copy, order) = (scop.arrays.len(), if is_transposed { vec![1, 0] } else { Vec::from_iter(0..rank) });
        scop.arrays.push(Array { name: format!("{name}.panel"), storage: Storage::Temporary, unit });
        let in_copy = |access: &Access| Access {
            array: copy,
            subscripts: order.iter().map(|&at| access.subscripts[at].clone()).collect(),
            ..access.clone()
        };
        redirect(parts, array, &Cond::all(sides), &in_copy)?;

        let counted = |set: Set| {
            set.renamed(|var| {
                order.iter().enumerate().find(|own| element(own.0) == var).map_or(var, |own| Var::Counter(*own.1))
            })
        };
        let is_sure = |op: &Op<Access>| op.is_store() && op.place().is_some_and(|access| access.is_sure);
        let needed = touched(scop, parts, copy, |op| !is_sure(op));
        let (written, surely) = (touched(scop, parts, copy, Op::is_store), touched(scop, parts, copy, is_sure));
        let own = Access::new(array, (0..rank).map(|at| Var::Counter(at).into()).collect());
        let (inwards, outwards) =
            (Computation::copy(own.clone(), in_copy(&own), ty), Computation::copy(in_copy(&own), own, ty));
        let perhaps = (written.minus(&surely), changes_only(&outwards, |_| true));
        for (phase, (elements, body)) in
            [(Phase::CopyIn, (needed, inwards)), (Phase::CopyOut, (surely, outwards)), (Phase::CopyOut, perhaps)]
        {
            let elements = counted(elements.simplified().convex_if_possible()?);
            let time = (0..rank).flat_map(|at| [0.into(), Var::Counter(at).into()]).chain([0.into()]).collect();
            let statement = Statement { depth: rank, domain: elements.to_cond()?, time, body };
            movers
                .extend((!elements.is_empty()?).then_some(Part { statement, phases: vec![phase.place(movers.len())] }));
        }
    }
    Ok(movers)
}

/// For each dimension, those ends of the block that no written element lies beyond.
fn sides(written: &Set, rank: usize, division: &Division) -> Result<Vec<Cond>> {
    let side = |dimension: usize| {
        let (position, mut kept) = (Index::from(element(dimension)) * division.steps.sign, Cond::TRUE);
        for end in [position.is_ge(&division.ends[0]), position.is_le(&division.ends[1])] {
            kept = kept & if written.implies(&end)? { end } else { Cond::TRUE };
        }
        Ok(kept)
    };
    (0..rank).map(side).collect()
}

/// Sends the panel's accesses to the elements that are `inside` elsewhere. A part that has others too is split.
fn redirect(parts: &mut Vec<Part>, array: usize, inside: &Cond, to: &dyn Fn(&Access) -> Access) -> Attempt<()> {
    let mut position = 0;
    while position < parts.len() {
        for number in
            (0..parts[position].statement.body.ops.len()).filter(|_| is_panel(&parts[position])).collect::<Vec<_>>()
        {
            let Part { statement, phases } = &parts[position];
            let Some(access) = statement.body.ops[number].place().filter(|access| access.array == array).cloned()
            else {
                continue;
            };
            let is_inside = inside
                .substitute(&|var| if let Var::Later(at) = var { Some(access.subscripts[at].clone()) } else { None });
            let (domain, instances) =
                (Set::new(&statement.domain), Set::new(&(statement.domain.clone() & access.when.clone())));
            if !instances.admits(&is_inside)? {
                continue;
            }
            if !instances.implies(&is_inside)? {
                if is_inside.any_var(&mut Var::is_data) {
                    return Err(OTHER_FORM);
                }
                let others = Statement {
                    domain: domain.given(&!is_inside.clone()).simplified().to_cond()?,
                    ..statement.clone()
                };
                parts.push(Part { statement: others, phases: phases.clone() });
                parts[position].statement.domain = domain.given(&is_inside).simplified().to_cond()?;
            }
            if let Kind::Load(own) | Kind::Store(own) = &mut parts[position].statement.body.ops[number].kind {
                *own = to(&access);
            }
        }
        position += 1;
    }
    Ok(())
}
