//! Finds matrix products in the wide sense: any statement that updates one element along a loop, with any
//! operator, from values that depend on the element's row or on its column but not on both.

use super::{Around, Scheduler};
use crate::axes::Walk;
use crate::check::reads_own_results;
use crate::group::Group;
use crate::piece::Piece;
use crate::tree::{Contraction, Role, Shape, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Computation, Cond, Index, Kind, Machine, Scop, Type, Var};

/// Below these constant extents, packing costs more than it saves.
const MIN_CELLS: i64 = 8;
const MIN_STEPS: i64 = 4;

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
}

impl Operands {
    pub fn of(scop: &Scop, piece: &Piece, row: Var, column: Var) -> Option<Operands> {
        let resolve = |index: &Index| piece.resolve(index);
        let body = scop.statements[piece.statement].body.map(|access| access.map(&resolve), resolve);
        let [(store, target)] = body.stores().collect::<Vec<_>>()[..] else { return None };
        let mut sides: Vec<Side> = Vec::new();
        for op in &body.ops {
            let uses =
                |var: Var| op.place().is_some_and(|access| access.uses(var)) || op.any_var(&mut |other| other == var);
            let is_target = op.place() == Some(target) && op.ty == store.ty;
            // Padding lanes compute on zeros, which must do no harm.
            let is_risky = body.is_risky(op);
            let own = match (uses(row), uses(column)) {
                _ if is_risky
                    || op.guard.is_some()
                    || (op.is_load() && !op.args.is_empty())
                    || op.ty == Type::Pointer =>
                {
                    return None;
                }
                _ if is_target => Side::Both,
                (true, true) => return None,
                (false, true) => Side::Column,
                // A load must run only where an instance exists, as packing sees to.
                (row, _) if row || op.is_load() || piece.free.iter().any(|&var| uses(var)) => Side::Row,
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
        let operands = Operands { body, sides, target, ty };
        let is_storable = |side| operands.packed(side).iter().all(|&op| operands.body.ops[op].ty.fills_its_bytes());
        (updates && is_storable(Side::Row) && is_storable(Side::Column)).then_some(operands)
    }

    /// The values of one side that the register tile reads.
    pub fn packed(&self, side: Side) -> Vec<usize> {
        let is_read = |position: &usize| {
            self.body.ops.iter().zip(&self.sides).any(|(op, &user)| user == Side::Both && op.args.contains(position))
        };
        (0..self.sides.len()).filter(|&position| self.sides[position] == side).filter(is_read).collect()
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

    /// The shape that does the most work for each load and still fits in the registers.
    pub fn register_tile(&self, machine: &Machine) -> RegisterTile {
        let (by_row, by_column) = (self.packed(Side::Row).len() as i64, self.packed(Side::Column).len() as i64);
        let inner: Vec<_> = self
            .body
            .ops
            .iter()
            .zip(&self.sides)
            .filter(|(op, side)| **side == Side::Both && op.place().is_none())
            .collect();
        let is_one_instruction =
            inner.len() == 1 && (inner[0].0.kind != Kind::Intrinsic("fmuladd") || machine.fuses_multiply_add);
        let spare = by_row.max(1) + i64::from(!is_one_instruction) + self.packed(Side::Fixed).len() as i64;
        let lanes = machine.vector_bytes / self.slot_bytes();
        let shapes = [2, 1, 4].into_iter().map(|vectors| {
            let rows = ((machine.vector_registers - spare - vectors * by_column) / vectors).clamp(1, 8);
            RegisterTile { rows, vectors, lanes }
        });
        let merit = |tile: &RegisterTile| {
            1000 * tile.rows * tile.vectors / (tile.rows * by_row + tile.vectors * by_column).max(1)
        };
        shapes.rev().max_by_key(merit).unwrap_or(RegisterTile { rows: 1, vectors: 1, lanes })
    }
}

#[derive(Clone, Copy)]
pub struct RegisterTile {
    pub rows: i64,
    pub vectors: i64,
    pub lanes: i64,
}

impl RegisterTile {
    pub fn columns(&self) -> i64 {
        self.vectors * self.lanes
    }
}

/// The roles of a piece's counters, if its statement has the form of a contraction.
pub struct Roles {
    pub contraction: Contraction,
    /// Further counters that pick the element.
    pub others: Vec<Var>,
}

impl Scheduler<'_> {
    pub(super) fn roles(&self, piece: &Piece) -> Result<Option<Roles>> {
        let statement = &self.scop.statements[piece.statement];
        let Some((_, target)) = statement.body.stores().next().filter(|_| piece.free.len() >= 3) else {
            return Ok(None);
        };
        let picks = |var: &Var| target.subscripts.iter().any(|subscript| piece.resolve(subscript).uses(*var));
        let (cells, steps): (Vec<Var>, Vec<Var>) = piece.free.iter().partition(|var| picks(var));
        let mut long = Vec::new();
        for &cell in &cells {
            long.extend(piece.span(&cell.into())?.is_none_or(|span| span >= MIN_CELLS).then_some(cell));
        }
        let spans = steps.iter().map(|&step| piece.span(&step.into())).collect::<Result<Vec<_>>>()?;
        if spans.iter().map(|span| span.unwrap_or(MIN_STEPS).min(MIN_STEPS)).product::<i64>() < MIN_STEPS {
            return Ok(None);
        }
        let is_last = |var: &Var| target.subscripts.last().is_some_and(|subscript| piece.resolve(subscript).uses(*var));
        long.sort_by_key(|var| {
            (is_last(var), std::cmp::Reverse(Walk::along(self.scop, piece, *var).scattered * usize::from(is_last(var))))
        });
        let mut pairs = long.iter().rev().flat_map(|&column| long.iter().rev().map(move |&row| (row, column)));
        let Some((row, column)) =
            pairs.find(|&(row, column)| row != column && Operands::of(self.scop, piece, row, column).is_some())
        else {
            return Ok(None);
        };
        let direction = |var: Var| {
            statement.time.iter().map(|step| step.coefficient(var).signum()).find(|&sign| sign != 0).unwrap_or(1)
        };
        let contraction = Contraction {
            row,
            column,
            steps: steps.into_iter().map(|var| (var, direction(var))).collect(),
            is_shared: false,
        };
        Ok(Some(Roles { contraction, others: cells.into_iter().filter(|&var| var != row && var != column).collect() }))
    }

    /// Register tiles for a group in which only the updates of one element depend on each other.
    pub(super) fn contraction(&self, group: &Group, around: Around) -> Result<Option<Tree>> {
        let (first, body) = (&group.pieces[0], |piece: &Piece| &self.scop.statements[piece.statement].body);
        let are_alike = group.pieces.iter().all(|piece| {
            body(piece) == body(first)
                && piece.free == first.free
                && (group.pieces.len() == 1 || piece.counters().all(|c| piece.varies(&c.into())))
        });
        let Some(Roles { mut contraction, others }) = (if are_alike { self.roles(first)? } else { None }) else {
            return Ok(None);
        };
        let axis = |var: Var, sign: i64| vec![Index::from(var) * sign; group.pieces.len()];
        if let Some(&other) = others.first() {
            let is_parallel = group.is_parallel(&axis(other, 1))?;
            return is_parallel
                .then(|| self.spread(group, &axis(other, 1), 1, around, |body, around| self.group(body, around)))
                .transpose();
        }
        for dependence in &group.dependences {
            if !dependence.pairs.implies(&contraction.keeps(dependence.commutes))? {
                return Ok(None);
            }
        }
        let union = Set::union_of(group.pieces.iter().map(|piece| piece.set.clone())).convex_if_possible()?;
        if !is_simple(&union, &contraction)? || reads_own_results(self.scop, &group.pieces)? {
            return Ok(None);
        }
        // Several steps become one only where they span a box.
        let (outer, sign) = contraction.steps[0];
        let is_step = |var: Var| contraction.steps.iter().any(|step| step.0 == var);
        let couples = |cond: &Cond| {
            cond.any_var(&mut |var| is_step(var))
                && cond.vars().iter().filter(|var| matches!(var, Var::Counter(_))).count() > 1
        };
        if contraction.steps.len() > 1 && union.to_cond()?.conjuncts().iter().any(couples) {
            let is_forward = group.is_forward(&axis(outer, sign))?;
            return is_forward
                .then(|| {
                    self.looped(group, &axis(outer, sign), 1, Role::Sequential, |body, _| self.group(body, around))
                })
                .transpose();
        }
        let Some(operands) = Operands::of(self.scop, first, contraction.row, contraction.column) else {
            return Ok(None);
        };
        let tile = operands.register_tile(self.machine);
        self.gain(format!("{}×{} register tiles", tile.rows, tile.columns()));
        contraction.is_shared = around.has_threads;
        Ok(Some(Tree::new(group, Shape::Contraction(contraction))))
    }
}

/// Whether the set is one polyhedron without divisions, as are its shadows, so that all bounds on it are exact.
fn is_simple(set: &Set, contraction: &Contraction) -> Result<bool> {
    let is_step = |var: Var| contraction.steps.iter().any(|step| step.0 == var);
    let shadows = [
        set.clone(),
        set.exists(is_step),
        set.exists(|var| var == contraction.row),
        set.exists(|var| var == contraction.column),
    ];
    for shadow in shadows {
        let [cond] = &shadow.simplified().piece_conds()?[..] else { return Ok(false) };
        if cond.divisions() > 0 {
            return Ok(false);
        }
    }
    Ok(true)
}
