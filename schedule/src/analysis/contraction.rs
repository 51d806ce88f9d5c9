//! Finds matrix products in the wide sense: any statement that updates one element along a loop, with any
//! operator, from values that depend on the element's row or on its column but not on both.

use super::footprint::elements;
use super::strides::Strides;
use crate::cost::cpu::{MIN_CONTRACTION_CELLS, MIN_CONTRACTION_STEPS};
use crate::tree::{Contraction, Dimension, Group, Piece};
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Computation, Cond, Index, Kind, Op, Scop, Statement, Type, Var, later, overlap};

/// What an operation's value varies with, besides the step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// Not even with the step.
    Fixed,
    Row,
    Column,
    /// It is computed in the register tile.
    Both,
}

/// A contraction's computation, divided into what is packed and what is left for the register tile.
pub struct Operands {
    /// In terms of the piece's free counters.
    pub body: Computation<Access>,
    pub sides: Vec<Side>,
    pub target: Access,
    pub ty: Type,
    /// A test of the row's data, without which a step is skipped. `body` takes it to hold.
    pub condition: Option<Computation<Access>>,
}

impl Operands {
    pub fn of(scop: &Scop, piece: &Piece, row: Var, column: Var) -> Option<Operands> {
        let choices = [Side::Column, Side::Row].map(|steps| Operands::with(scop, piece, [row, column], steps));
        let inner = |operands: &Operands| operands.sides.iter().filter(|&&side| side == Side::Both).count();
        choices.into_iter().flatten().rev().min_by_key(inner)
    }

    /// Values that vary only with the step go to the side `steps`.
    fn with(scop: &Scop, piece: &Piece, [row, column]: [Var; 2], steps: Side) -> Option<Operands> {
        let resolve = |index: &Index| piece.resolve(index);
        let body = scop.statements[piece.statement].body.map(|access| access.map(&resolve), resolve);
        let (body, condition) = unswitched(body, column);
        let [(store, target)] = body.stores().collect::<Vec<_>>()[..] else { return None };
        let mut sides: Vec<Side> = Vec::new();
        for op in &body.ops {
            let uses = |var: Var| op.uses(var);
            let is_target = op.place() == Some(target) && op.ty == store.ty;
            // Padding lanes compute on made-up values, which must not trap or set errno.
            let is_risky = body.is_risky(op);
            let own = match (uses(row), uses(column)) {
                _ if is_risky
                    || (op.guard.is_some() && op.place().is_some())
                    || op.data_argument().is_some()
                    || op.ty == Type::Pointer =>
                {
                    return None;
                }
                _ if is_target || op.guard.is_some() => Side::Both,
                (true, true) => return None,
                (false, true) => Side::Column,
                (true, false) => Side::Row,
                // A load must run only where an instance exists, as packing sees to.
                _ if op.is_load() || piece.free.iter().any(|&var| uses(var)) => steps,
                _ => Side::Fixed,
            };
            sides.push(op.args.iter().map(|&arg| sides[arg]).fold(own, |a, b| match (a, b) {
                (side, Side::Fixed) | (Side::Fixed, side) => side,
                _ if a == b => a,
                _ => Side::Both,
            }));
        }
        let (target, ty) = (target.clone(), store.ty);
        let updates = body.loads().any(|(load, access)| *access == target && load.ty == ty);
        let operands = Operands { body, sides, target, ty, condition };
        let is_storable = |side| operands.packed(side).iter().all(|&op| operands.body.ops[op].ty.fills_its_bytes());
        (updates && is_storable(Side::Row) && is_storable(Side::Column)).then_some(operands)
    }

    /// The values of one side that the register tile reads.
    pub fn packed(&self, side: Side) -> Vec<usize> {
        let is_read = |position: &usize| {
            self.body
                .ops
                .iter()
                .zip(&self.sides)
                .any(|(op, &user)| user == Side::Both && op.inputs().any(|input| input == *position))
        };
        (0..self.sides.len()).filter(|&position| self.sides[position] == side).filter(is_read).collect()
    }

    /// Whether the columns may be packed whatever the condition says: they raise nothing, and are read in any case.
    fn may_always_pack(&self, scop: &Scop, update: &Statement) -> Result<bool> {
        let touched = |own: &Statement, array, wanted: fn(&Op<Access>) -> bool| {
            elements(scop, own, &Set::new(&own.domain), array, wanted)
        };
        for (op, _) in self.body.ops.iter().zip(&self.sides).filter(|(_, side)| **side == Side::Column) {
            if self.body.may_raise(op) {
                return Ok(false);
            }
            let Some(&Access { array, .. }) = op.place() else { continue };
            let sure =
                scop.statements.iter().map(|own| touched(own, array, |op| op.place().is_some_and(|at| at.is_sure)));
            if !touched(update, array, Op::is_load).is_subset(&Set::union_of(sure))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The bytes of the widest value in the register tile, which each packed value gets.
    pub fn slot_bytes(&self) -> i64 {
        let inner = self.body.ops.iter().zip(&self.sides).filter(|(_, side)| **side == Side::Both);
        inner
            .flat_map(|(op, _)| op.args.iter().map(|&arg| self.body.ops[arg].ty).chain([op.ty]))
            .map(Type::bytes)
            .max()
            .unwrap_or(8)
    }
}

/// Takes the guard off an update, if that is the same for all columns.
fn unswitched(mut body: Computation<Access>, column: Var) -> (Computation<Access>, Option<Computation<Access>>) {
    let is_unfit = |op: &Op<Access>| op.has_effect() || op.uses(column);
    let guard = body.stores().next().and_then(|(store, _)| store.guard);
    let Some(guard) = guard.filter(|&guard| !body.depends_on(guard, is_unfit) && body.depends_on(guard, Op::is_load))
    else {
        return (body, None);
    };
    let condition = body.slice(guard);
    for truth in body.conjuncts(guard).into_iter().chain([guard]) {
        body.ops[truth] = Op::new(Kind::Constant(u64::MAX), Type::BOOL, &[]);
    }
    (body.folded(|_, _| None), Some(condition))
}

/// The roles of a piece's counters, if its statement has the form of a contraction.
pub struct Roles {
    pub contraction: Contraction,
    /// Further counters that pick the element.
    pub others: Vec<Var>,
}

impl Roles {
    pub fn of(scop: &Scop, piece: &Piece) -> Result<Option<Roles>> {
        let statement = &scop.statements[piece.statement];
        let Some((_, target)) = statement.body.stores().next().filter(|_| piece.free.len() >= 3) else {
            return Ok(None);
        };
        let picks = |var: &Var| target.subscripts.iter().any(|subscript| piece.resolve(subscript).uses(*var));
        let (cells, steps): (Vec<Var>, Vec<Var>) = piece.free.iter().partition(|var| picks(var));
        let mut long = Vec::new();
        for &cell in &cells {
            long.extend(piece.span(&cell.into())?.is_none_or(|span| span >= MIN_CONTRACTION_CELLS).then_some(cell));
        }
        let spans = steps.iter().map(|&step| piece.span(&step.into())).collect::<Result<Vec<_>>>()?;
        if spans.iter().map(|span| span.unwrap_or(MIN_CONTRACTION_STEPS).min(MIN_CONTRACTION_STEPS)).product::<i64>()
            < MIN_CONTRACTION_STEPS
        {
            return Ok(None);
        }
        let is_last = |var: &Var| target.subscripts.last().is_some_and(|subscript| piece.resolve(subscript).uses(*var));
        long.sort_by_key(|var| {
            (is_last(var), std::cmp::Reverse(Strides::along(scop, piece, *var).scattered * usize::from(is_last(var))))
        });
        let mut pairs = long.iter().rev().flat_map(|&column| long.iter().rev().map(move |&row| (row, column)));
        // A counter that only picks the element has nothing to share between its values.
        let is_read = |var: Var| {
            let mut operands = statement.body.loads().filter(|(_, access)| *access != target);
            operands.any(|(_, access)| access.subscripts.iter().any(|subscript| piece.resolve(subscript).uses(var)))
        };
        let fits = |row, column| is_read(row) && is_read(column) && Operands::of(scop, piece, row, column).is_some();
        let Some((row, column)) = pairs.find(|&(row, column)| row != column && fits(row, column)) else {
            return Ok(None);
        };

        let contraction = Contraction {
            row,
            column,
            steps: steps.into_iter().map(|var| (var, statement.direction(var))).collect(),
            blocking: None,
        };
        Ok(Some(Roles { contraction, others: cells.into_iter().filter(|&var| var != row && var != column).collect() }))
    }
}

/// What a group that has the form of a contraction needs in order to run as one.
pub enum Fit {
    Whole(Contraction),
    /// A loop along this parallel dimension comes first.
    Batched(Dimension),
    /// A sequential loop along this dimension comes first.
    Stepped(Dimension),
}

impl Group {
    /// `None` unless only the updates of one element depend on each other.
    pub fn as_contraction(&self, scop: &Scop) -> Result<Option<Fit>> {
        let (first, body) = (&self.pieces[0], |piece: &Piece| &scop.statements[piece.statement].body);
        let are_alike = self.pieces.iter().all(|piece| {
            body(piece) == body(first)
                && piece.free == first.free
                && (self.pieces.len() == 1 || piece.counters().all(|c| piece.varies(&c.into())))
        });
        let Some(Roles { contraction, others }) = (if are_alike { Roles::of(scop, first)? } else { None }) else {
            return Ok(None);
        };
        if let Some(&other) = others.first() {
            let dim = self.along(other, 1);
            return Ok(self.is_parallel(&dim)?.then_some(Fit::Batched(dim)));
        }
        for dependence in &self.dependences {
            if !dependence.implies(contraction.keeps(dependence.commutes))? {
                return Ok(None);
            }
        }
        let union = Set::union_of(self.pieces.iter().map(|piece| piece.set.clone())).convex_if_possible()?;
        if !is_simple(&union, &contraction)? || reads_own_results(scop, &self.pieces)? {
            return Ok(None);
        }
        // On a rectangle, a row that takes all its steps reads all that is packed.
        let conditional =
            Operands::of(scop, first, contraction.row, contraction.column).filter(|own| own.condition.is_some());
        let ties_rows = |cond: &Cond| {
            cond.uses(contraction.row)
                && cond.any_var(&mut |var| matches!(var, Var::Counter(_)) && var != contraction.row)
        };
        if let Some(operands) = conditional
            && instances_of(&self.pieces)?.simplified().to_cond()?.conjuncts().iter().any(ties_rows)
            && !operands.may_always_pack(scop, &scop.statements[first.statement])?
        {
            return Ok(None);
        }
        // Several steps become one only where they span a box.
        let (outer, sign) = contraction.steps[0];
        let couples = |cond: &Cond| {
            cond.any_var(&mut |var| contraction.is_step(var))
                && cond.vars().iter().filter(|var| matches!(var, Var::Counter(_))).count() > 1
        };
        if contraction.steps.len() > 1
            && instances_of(&self.pieces)?.simplified().to_cond()?.conjuncts().iter().any(couples)
        {
            let dim = self.along(outer, sign);
            return Ok(self.is_forward(&dim)?.then_some(Fit::Stepped(dim)));
        }
        Ok(Some(Fit::Whole(contraction)))
    }

    /// The components in order, with those joined that are halves of one contraction.
    pub fn components_with_twins(&self, scop: &Scop) -> Result<Vec<Vec<usize>>> {
        let (mut components, mut parts) = (self.components(), Vec::new());
        let body = |piece: usize| &scop.statements[self.pieces[piece].statement].body;
        while !components.is_empty() {
            let mut first = components.remove(0);
            let waits = |piece: usize| {
                let is_left = |source: usize| components.iter().any(|left| left.contains(&source));
                self.dependences.iter().any(|d| d.sink == piece && d.source != piece && is_left(d.source))
            };
            let mut twin = None;
            for (position, other) in components.iter().enumerate() {
                if let (&[a], &[b]) = (&first[..], &other[..])
                    && body(a) == body(b)
                    && self.pieces[a].statement != self.pieces[b].statement
                    && !waits(b)
                    && self.select(&[a, b]).as_contraction(scop)?.is_some()
                {
                    twin = Some(position);
                    break;
                }
            }
            first.extend(twin.into_iter().flat_map(|twin| components.remove(twin)));
            parts.push(first);
        }
        Ok(parts)
    }

    /// Whether one of the deepest components is a single piece, with all its loops but one parallel.
    pub fn has_bulk(&self, scop: &Scop) -> Result<bool> {
        for component in self.components().iter().filter(|component| component.len() == 1) {
            let part = self.select(component);
            if part.depth() == self.depth() && part.parallel_dims(scop)?.len() + 1 >= self.depth() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether the set and its cells are each one polyhedron without divisions, and its rows and columns have no gaps. All
/// bounds on it are then exact.
fn is_simple(set: &Set, contraction: &Contraction) -> Result<bool> {
    for shadow in [set.clone(), set.exists(|var| contraction.is_step(var))] {
        if !matches!(&shadow.simplified().piece_conds()?[..], [cond] if cond.divisions() == 0) {
            return Ok(false);
        }
    }
    [contraction.row, contraction.column].into_iter().try_fold(true, |all, hidden| {
        let shadow = set.exists(|var| var == hidden).simplified();
        Ok(all && shadow.hull().and(&set.without_counters()).is_subset(&shadow)?)
    })
}

/// The pieces of a contraction as one set, over the counters that vary.
pub fn instances_of(pieces: &[Piece]) -> Result<Set> {
    let is_fixed = |var: Var| matches!(var, Var::Counter(_)) && !pieces[0].free.contains(&var);
    Ok(Set::union_of(pieces.iter().map(|piece| piece.set.clone())).convex_if_possible()?.exists(is_fixed))
}

/// Whether an instance reads what one of them writes, other than as the element that it updates.
pub fn reads_own_results(scop: &Scop, pieces: &[Piece]) -> polyopt_isl::Result<bool> {
    let body = &scop.statements[pieces[0].statement].body;
    let instances = Set::union_of(pieces.iter().map(|piece| piece.set.clone()));
    for (store, target) in body.stores() {
        let (written, unit) = (target.map(&Index::later).subscripts, scop.arrays[target.array].unit);
        for (load, read) in
            body.loads().filter(|(load, read)| read.array == target.array && (*read != target || load.ty != store.ty))
        {
            if instances
                .and(&instances.later())
                .admits(&overlap((&read.subscripts, load.ty.bytes() / unit), (&written, store.ty.bytes() / unit)))?
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

impl Contraction {
    /// A constant bound on the updates of one element.
    pub fn most_steps(&self, instances: &Set) -> Result<Option<i64>> {
        self.steps.iter().try_fold(Some(1i64), |most, &(counter, _)| {
            Ok(most.zip(instances.span(&counter.into())?).and_then(|(a, b)| a.checked_mul(b)))
        })
    }

    /// The pairs of instances whose order it keeps.
    pub fn keeps(&self, commutes: bool) -> Cond {
        let cell = [self.row.into(), self.column.into()];
        let steps: Vec<Index> = self.steps.iter().map(|&(var, sign)| Index::from(var) * sign).collect();
        Cond::all_equal(&cell, &later(&cell))
            & if commutes { Cond::TRUE } else { Cond::precedes(&steps, &later(&steps)) }
    }
}
