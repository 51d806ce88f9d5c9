//! Carries delayed updates through the exchanges of rows that come after them.
//!
//! An update that treats all rows alike commutes with an exchange of two, provided that what it takes from each row
//! is exchanged too. So that is saved when the source reads it, and every later exchange in the block applies to it.

use super::OTHER_FORM;
use super::panel::{Division, Steps, cell};
use crate::analysis::dependences::conflict;
use crate::transform::Attempt;
use crate::tree::Dependence;
use polyopt_isl::{Result, Set};
use polyopt_model::{
    Access, Array, Computation, Cond, Exchange, Index, Kind, Op, Scop, Statement, Storage, Type, Var, later,
};

/// A temporary with one value for each step and row.
pub struct Saved {
    array: usize,
    ty: Type,
    /// The matrix whose rows these are.
    matrix: usize,
}

/// The inner counter that a subscript is.
fn counter(statement: &Statement, subscript: &Index) -> Option<Var> {
    statement.counters().skip(1).find(|&var| *subscript == var.into())
}

/// Has each loop along a row take from a temporary what is the same for all its columns.
pub fn save_operands(scop: &mut Scop, steps: &Steps, along: usize) -> Result<Vec<Saved>> {
    let (original, mut saved) = (scop.clone(), Vec::new());
    for (position, statement) in original.statements.iter().enumerate() {
        let Some(target) = cell(&original, statement) else { continue };
        let Some(column) = counter(statement, &target.subscripts[along]) else { continue };
        let row = statement.counters().skip(1).find(|&var| var != column);
        let mut body = with_open_loads(&statement.body, column);
        let mut saving = Computation::default();
        for value in operands(&original, &body, column, row) {
            if !is_steady(&original, statement, &body.slice(value), column)? {
                continue;
            }
            let (ty, array) =
                (if body.ops[value].ty == Type::BOOL { Type::Int(8) } else { body.ops[value].ty }, scop.arrays.len());
            scop.arrays.push(Array {
                name: format!("{}.saved", original.arrays[target.array].name),
                storage: Storage::Temporary,
                unit: ty.bytes(),
            });
            saved.extend(row.map(|_| Saved { array, ty, matrix: target.array }));
            let place = Access::new(array, [steps.step(statement)].into_iter().chain(row.map(Index::from)).collect());
            let mut one = with_open_loads(&statement.body, column).slice(value);
            let mut last = one.ops.len() - 1;
            if one.ops[last].ty != ty {
                last = one.add(Kind::Cast("zext"), ty, &[last]);
            }
            one.add(Kind::Store(place.clone()), ty, &[last]);
            saving.append(&one);
            body.ops[value] = Op::new(Kind::Load(place), body.ops[value].ty, &[]);
        }
        if !saving.ops.is_empty() {
            scop.statements[position].body = with_bytes_for_truths(&body);
            scop.statements.push(before_loop(statement, column, 2, saving)?);
        }
    }
    Ok(saved)
}

/// Where later steps update the pivot's row again, as Gauss and Jordan's do, the other rows read it from a temporary.
pub fn save_pivot_rows(scop: &mut Scop, steps: &Steps, along: usize) -> Result<()> {
    for position in 0..scop.statements.len() {
        let statement = scop.statements[position].clone();
        let Some(target) = cell(scop, &statement) else { continue };
        let (Some(row), Some(column)) =
            (counter(&statement, &target.subscripts[1 - along]), counter(&statement, &target.subscripts[along]))
        else {
            continue;
        };
        let store = statement.body.ops.len() - 1;
        for (number, op) in statement.body.ops.iter().enumerate() {
            let Kind::Load(pivot) = &op.kind else { continue };
            let load = Op::new(Kind::Load(pivot.clone()), op.ty, &[]);
            let clash = conflict(scop, (op, pivot), (&statement.body.ops[store], target))
                .filter(|_| op.args.is_empty() && op.uses(column) && !op.uses(row));
            let again = clash.unwrap_or(Cond::FALSE) & Cond::precedes(&statement.time, &later(&statement.time));
            let (domain, mut body) = (Set::new(&statement.domain), Computation { ops: vec![load] });
            if domain.and(&domain.later()).admits(&again)? && is_steady(scop, &statement, &body, row)? {
                let (place, name) = (
                    Access::new(scop.arrays.len(), vec![steps.step(&statement), column.into()]),
                    &scop.arrays[target.array].name,
                );
                scop.arrays.push(Array {
                    name: format!("{name}.row"),
                    storage: Storage::Temporary,
                    unit: op.ty.bytes(),
                });
                body.add(Kind::Store(place.clone()), op.ty, &[0]);
                scop.statements[position].body.ops[number].kind = Kind::Load(place);
                scop.statements.push(before_loop(&statement, row, 2, body)?);
            }
        }
    }
    Ok(())
}

/// A load that is the same for all columns needs no guard that is not: all of the matrix is known to exist.
fn with_open_loads(body: &Computation<Access>, column: Var) -> Computation<Access> {
    let mut open = body.clone();
    for op in open.ops.iter_mut().filter(|op| op.is_load() && op.args.is_empty() && !op.uses(column)) {
        op.guard = op.guard.filter(|&guard| !body.depends_on(guard, |own| own.uses(column)));
    }
    open
}

/// The last values on each way to the columns' own that may change later, or that differ from row to row.
fn operands(scop: &Scop, body: &Computation<Access>, column: Var, row: Option<Var>) -> Vec<usize> {
    let is_fixed = |value: usize| !body.ops[value].has_effect() && !body.depends_on(value, |op| op.uses(column));
    let may_change = |op: &Op<Access>| {
        op.place()
            .is_some_and(|access| scop.writes(access.array) && scop.arrays[access.array].storage != Storage::Temporary)
            || row.is_some_and(|row| op.uses(row))
    };
    let is_operand = |&value: &usize| {
        let mut users = (0..body.ops.len()).filter(|&user| body.ops[user].inputs().any(|input| input == value));
        is_fixed(value) && body.depends_on(value, may_change) && users.any(|user| !is_fixed(user))
    };
    (0..body.ops.len()).filter(is_operand).collect()
}

fn with_bytes_for_truths(computation: &Computation<Access>) -> Computation<Access> {
    let (mut body, mut moved) = (Computation::default(), Vec::new());
    for op in &computation.ops {
        let position = if op.is_load() && op.ty == Type::BOOL {
            let both = [op.kind.clone(), Kind::Constant(0)].map(|kind| body.add(kind, Type::Int(8), &[]));
            body.add(Kind::Compare("ne"), Type::BOOL, &both)
        } else {
            body.push(op.clone().rewired(|input| moved[input]))
        };
        moved.push(position);
    }
    body.pruned()
}

/// The position in a statement's time of the place of the loop over a counter.
fn level_of(statement: &Statement, counter: Var) -> usize {
    (0..statement.depth).find(|level| statement.time[2 * level + 1].uses(counter)).map_or(0, |level| 2 * level)
}

/// Whether nothing in the loop over a counter writes what a value reads.
fn is_steady(scop: &Scop, statement: &Statement, value: &Computation<Access>, column: Var) -> Result<bool> {
    let looped = &statement.time[..=level_of(statement, column)];
    for other in scop.statements.iter().filter(|other| other.time.len() > looped.len()) {
        let clashes =
            value.loads().flat_map(|load| other.body.stores().filter_map(move |store| conflict(scop, load, store)));
        let together = Cond::all_equal(looped, &later(&other.time[..looped.len()])) & Cond::any(clashes);
        if Set::new(&statement.domain).and(&Set::new(&other.domain).later()).admits(&together)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A statement with the same loops as another, but for that over one counter, and so many places before that.
pub fn before_loop(statement: &Statement, column: Var, earlier: i64, body: Computation<Access>) -> Result<Statement> {
    let (level, mut time) = (level_of(statement, column), statement.time.clone());
    time[level] = &time[level] - earlier;
    time.drain(level + 1..level + 3);
    let domain = Set::new(&statement.domain).exists(|var| var == column).simplified().to_cond()?;
    let renumbered = |var| match var {
        _ if var == column => Some(Index::default()),
        Var::Counter(depth) if var > column && !var.is_data() => Some(Var::Counter(depth - 1).into()),
        _ => None,
    };
    Ok(Statement { depth: statement.depth - 1, domain, time, body }.substitute(&renumbered))
}

/// The one exchange of a matrix's rows.
fn exchange_of(scop: &Scop, matrix: usize) -> Option<(usize, Exchange<'_>)> {
    let mut all = scop
        .statements
        .iter()
        .enumerate()
        .filter_map(|(position, own)| Some((position, Exchange::of(own)?)))
        .filter(|own| own.1.array() == matrix);
    all.next().filter(|_| all.next().is_none())
}

/// That the delayed exchanges may run before all else that is delayed.
pub fn may_go_first(scop: &Scop, dependences: &[Dependence], division: &Division, saved: &[Saved]) -> Attempt<()> {
    let is_exchange = |statement: usize| Exchange::of(&scop.statements[statement]).is_some();
    for dependence in dependences.iter().filter(|own| is_exchange(own.sink) && !is_exchange(own.source)) {
        if !division.late_pairs(scop, dependence).is_empty()? {
            commute(scop, dependences, division, dependence, saved)?;
        }
    }
    // Whatever has had its operands saved gets them exchanged, and so must have its rows exchanged too.
    for (position, statement) in scop.statements.iter().enumerate() {
        let exchanged = saved.iter().filter(|own| statement.body.loads().any(|load| load.1.array == own.array));
        if let Some((exchange, _)) = exchanged.filter_map(|own| exchange_of(scop, own.matrix)).next() {
            let dependence =
                dependences.iter().find(|own| (own.source, own.sink) == (position, exchange)).ok_or(OTHER_FORM)?;
            commute(scop, dependences, division, dependence, saved)?;
        }
    }
    Ok(())
}

/// That the source of a dependence treats alike all rows that its sink may exchange later in the block.
fn commute(
    scop: &Scop,
    dependences: &[Dependence],
    division: &Division,
    dependence: &Dependence,
    saved: &[Saved],
) -> Attempt<()> {
    let (update, swap) = (&scop.statements[dependence.source], &scop.statements[dependence.sink]);
    let target = cell(scop, update).ok_or(OTHER_FORM)?;
    let (_, Exchange { places, along }) =
        exchange_of(scop, target.array).filter(|own| own.0 == dependence.sink).ok_or(OTHER_FORM)?;
    let row = counter(update, &target.subscripts[1 - along]).ok_or(OTHER_FORM)?;
    let (step, later_step) = (division.steps.step(update), division.steps.step(swap).later());
    let is_saved = |access: &Access| saved.iter().any(|own| (own.array, own.matrix) == (access.array, target.array));
    let is_uniform = |op: &Op<Access>| match op.place() {
        Some(access) => {
            access.is_at(target) || (op.is_load() && (is_saved(access) || !access.uses(row)) && !access.when.uses(row))
        }
        None => !op.uses(row),
    };

    // { Update[k, i, j] -> Exchange[k', column] }
    let delayed = Set::new(&(update.domain.clone() & division.delayed(scop, dependence.source)));
    let swaps = Set::new(&(swap.domain.clone() & division.in_block(swap))).later();
    let in_order = Cond::precedes(&update.time, &later(&swap.time));
    let others = update.body.accesses().filter(|(_, access)| !access.is_at(target));
    let clashes =
        Cond::any(others.flat_map(|own| swap.body.accesses().filter_map(move |other| conflict(scop, own, other))));
    let mut holds = update.body.ops.iter().all(is_uniform)
        && !target.subscripts[along].uses(row)
        && !delayed.and(&swaps).admits(&(in_order & clashes))?
        && division.late_pairs(scop, dependence).implies(&later_step.is_gt(&step))?;

    // Each column that is updated is exchanged, and has both rows updated.
    let any_column = swaps.exists(|var| var == Exchange::COLUMN.later());
    let pairs = delayed.exists(|var| var == row).and(&any_column).given(&later_step.is_gt(&step));
    let column = Index::from(Exchange::COLUMN.later()).equals(&target.subscripts[along]);
    holds &= pairs.given(&column).is_subset(&swaps)?;
    for place in places.map(|place| place.map(&Index::later)) {
        holds &= pairs.given(&(place.subscripts[1 - along].equals(row) & place.when)).is_subset(&delayed)?;
    }

    // The rows' updates do not depend on each other, nor on what happens between them.
    let level = level_of(update, row) + 1;
    for other in dependences.iter().filter(|own| [own.source, own.sink].contains(&dependence.source)) {
        let [first, second] = [other.source, other.sink].map(|end| &scop.statements[end].time);
        if first.len().min(second.len()) > level {
            let same_run = other.pairs.given(&Cond::all_equal(&first[..level], &later(&second[..level])));
            holds &= same_run.implies(&first[level].equals(second[level].later()))?;
        }
    }
    if holds { Ok(()) } else { Err(OTHER_FORM) }
}

/// For each saved operand, the statement that exchanges its values for the block's earlier steps.
pub fn of_saved_operands(scop: &Scop, division: &Division, saved: &[Saved]) -> Result<Vec<Statement>> {
    let mut statements = Vec::new();
    for &Saved { array, ty, matrix } in saved {
        let Some((position, Exchange { along, .. })) = exchange_of(scop, matrix) else { continue };
        let (swap, earlier) = (&scop.statements[position], Index::from(Exchange::COLUMN));
        let mut body = swap.body.clone();
        for op in &mut body.ops {
            if let Kind::Load(access) | Kind::Store(access) = &mut op.kind
                && access.uses(Exchange::COLUMN)
            {
                (access.array, access.subscripts, op.ty) =
                    (array, vec![earlier.clone(), access.subscripts[1 - along].clone()], ty);
            }
        }
        let steps = Set::new(&swap.domain).exists(|var| var == Exchange::COLUMN);
        let domain = steps
            .and(&filled_steps(scop, array))
            .given(&earlier.within(&division.ends[0], division.steps.step(swap) - 1))
            .simplified()
            .to_cond()?;
        let time = vec![swap.time[0].clone(), swap.time[1].clone(), &swap.time[2] + 1, earlier, (array as i64).into()];
        statements.push(Statement { depth: 2, domain, time, body });
    }
    Ok(statements)
}

/// The steps at which a temporary is filled, as [`Exchange::COLUMN`].
fn filled_steps(scop: &Scop, array: usize) -> Set {
    let stores = scop
        .statements
        .iter()
        .flat_map(|own| own.body.stores().filter(|store| store.1.array == array).map(move |store| (own, store.1)));
    let steps = stores.map(|(own, place)| {
        Set::new(&(own.domain.clone() & place.subscripts[0].equals(Var::Later(0))))
            .exists(|var| matches!(var, Var::Counter(_)))
    });
    Set::union_of(steps).renamed(|var| if var == Var::Later(0) { Exchange::COLUMN } else { var })
}
