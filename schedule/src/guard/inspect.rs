//! Walks through data at run time, for what the guard cannot tell from the parameters.

use crate::analysis::footprint::Footprint;
use crate::lower::Lowering;
use crate::options::Options;

use crate::tree::{Group, Names, Tree};
use polyopt_isl::{Error, Result, Set};
use polyopt_model::{
    Access, Array, Binary, Buffer, Computation, Cond, Control, DataCheck, Index, Inspection, Kind, Machine, Op, Scop,
    Statement, Storage, Type, Var,
};

pub struct Inspector<'a> {
    pub machine: &'a Machine,
    pub names: &'a Names,
    pub buffers: &'a mut Vec<Buffer>,
}

impl Inspector<'_> {
    /// The parts of an array that are read through index arrays: the walks that find each, and its first offset and end.
    pub fn reaches(&mut self, scop: &Scop, array: usize) -> Result<Vec<(Inspection, [Index; 2])>> {
        let mut reaches = Vec::new();
        for has_rows in [false, true] {
            let is_wanted = |op: &Op<Access>| {
                op.is_indirect()
                    && op.place().is_some_and(|access| access.array == array && access.data_var().is_some() == has_rows)
            };
            let mut statements = Vec::new();
            for statement in &scop.statements {
                for load in statement.body.ops.iter().filter(|op| is_wanted(op)) {
                    let size = if has_rows { 1 } else { load.ty.bytes() };
                    statements.push(extremes_of(statement, load.args[0], size, load.guard, self.buffers.len()));
                }
            }
            if statements.is_empty() {
                continue;
            }
            let inspection =
                self.inspection(scop, once_each(scop, statements)?, format!("{}.reach", scop.arrays[array].name))?;
            let ends = [inspection.first, inspection.end].map(Index::from);
            reaches.push((inspection, if has_rows { rows_between(scop, array, is_wanted, ends)? } else { ends }));
        }
        Ok(reaches)
    }

    /// Its end is positive if the check fails.
    pub fn failures(&mut self, scop: &Scop, check: &DataCheck) -> Result<Inspection> {
        let (results, mut statements) = (self.buffers.len(), Vec::new());
        for statement in &check.statements {
            let mut body = Computation::default();
            let guard = check.stops_at_a_failure.then(|| {
                let both = [Kind::Load(Access::new(results, vec![1.into()])), Kind::Constant(0)]
                    .map(|kind| body.add(kind, Type::INDEX, &[]));
                body.add(Kind::Compare("sle"), Type::BOOL, &both)
            });
            let start = body.ops.len();
            let moved = |op: &Op<Access>| Op {
                guard: guard.filter(|_| op.is_load()),
                ..op.clone().rewired(|input| start + input)
            };
            body.ops.extend(statement.body.ops.iter().map(moved));
            let fails = body.add(Kind::Cast("zext"), Type::INDEX, &[body.ops.len() - 1]);
            let noted = extremes_of(&Statement { body, ..statement.clone() }, fails, 0, guard, results);
            statements.extend(if check.stops_at_a_failure {
                vec![first_visits(noted)?]
            } else {
                once_each(scop, vec![noted])?
            });
        }
        self.inspection(scop, statements, "failures".into())
    }

    pub(super) fn inspection(&mut self, scop: &Scop, statements: Vec<Statement>, name: String) -> Result<Inspection> {
        // The walk sees its two results as an array in memory, whose buffer is the next to be added.
        let buffer = self.buffers.len();
        let storage = Storage::Memory { base: 0, origin: Index::default(), strides: vec![8.into()], aligned: true };
        let mut arrays = scop.arrays.clone();
        arrays.resize(buffer + 1, Array { name: String::new(), storage, unit: 8 });
        self.buffers.push(Buffer::Stack { name, bytes: 16 });
        let walked = Scop { arrays, statements, ..Scop::default() };
        let tree = Tree::open(&Group::whole(&walked, &[], self.names)?).in_source_order(&walked)?;
        let walk = Lowering::new(&walked, self.machine, &Options::default(), self.names, self.buffers)
            .alone(&tree, &Set::all())?;
        Ok(Inspection { walk, buffer, first: self.names.fresh(), end: self.names.fresh() })
    }
}

/// The statement that notes the least value of an operation, and the greatest plus `size`.
fn extremes_of(statement: &Statement, value: usize, size: i64, guard: Option<usize>, results: usize) -> Statement {
    let mut body = Computation { ops: statement.body.ops.clone() };
    for op in body.ops.iter_mut().filter(|op| op.has_effect()) {
        *op = Op::new(Kind::Constant(0), op.ty, &[]);
    }

    let size = body.add(Kind::Constant(size as u64), Type::INDEX, &[]);
    let end = body.add(Kind::Binary(Binary::Add), Type::INDEX, &[value, size]);
    for (slot, keep, value) in [(0, "smin", value), (1, "smax", end)] {
        let place = Access::new(results, vec![slot.into()]);
        let old = body.add(Kind::Load(place.clone()), Type::INDEX, &[]);
        let new = body.add(Kind::Intrinsic(keep), Type::INDEX, &[old, value]);
        body.push(Op { guard, ..Op::new(Kind::Store(place), Type::INDEX, &[new]) });
    }
    Statement { body: body.pruned(), ..statement.clone() }
}

/// The counters that make no difference to what a statement computes.
fn idle_counters(statement: &Statement) -> Vec<Var> {
    statement.counters().filter(|&var| !statement.body.ops.iter().any(|op| op.uses(var))).collect()
}

/// With one of all instances that compute the same, and with the statements that end their loops.
pub(super) fn once_each(scop: &Scop, mut statements: Vec<Statement>) -> Result<Vec<Statement>> {
    let is_needed = |exit: &&Statement| statements.iter().any(|own| own.is_in_loop_of(exit));
    let exits = Vec::from_iter(scop.controls(Control::Continue).filter(is_needed).cloned());
    statements.extend(exits.iter().cloned());
    let once = |statement: &Statement| {
        // All in a loop that ends on data must agree on the loops around it.
        let is_shared = |var: Var| {
            exits.iter().filter(|exit| statement.is_in_loop_of(exit) && var < Var::Counter(exit.depth)).any(|exit| {
                let mut inside = statements.iter().filter(|other| other.is_in_loop_of(exit));
                var == Var::Counter(exit.depth - 1) || inside.any(|other| !idle_counters(other).contains(&var))
            })
        };
        let idle = Vec::from_iter(idle_counters(statement).into_iter().filter(|&var| !is_shared(var)));
        let once = Cond::all(idle.iter().map(|&var| Index::from(var).equals(0)));
        let domain =
            Set::new(&statement.domain).exists(|var| idle.contains(&var)).given(&once).simplified().to_cond()?;
        Ok(Statement { domain, ..statement.clone() })
    };
    statements.iter().map(once).collect()
}

/// The offsets that the wanted loads reach, if the values from their data are in a range.
fn rows_between(
    scop: &Scop,
    array: usize,
    is_wanted: impl Fn(&Op<Access>) -> bool,
    [first, end]: [Index; 2],
) -> Result<[Index; 2]> {
    let mut bounded = scop.clone();
    for op in bounded.statements.iter_mut().flat_map(|statement| &mut statement.body.ops) {
        let is_wanted = is_wanted(op);
        if let Kind::Load(access) | Kind::Store(access) = &mut op.kind {
            let range = access.data_var().filter(|_| is_wanted).map(|var| Index::from(var).within(&first, &end - 1));
            access.when = range.unwrap_or(Cond::FALSE);
        }
    }
    let footprint = Footprint::of(&bounded, array).ok_or_else(|| Error::Failed("an index into a temporary".into()))?;
    Ok(footprint.box_range(0, &Set::all())?.into())
}

/// With the first of them, so that nothing is read sooner than the source reads it.
fn first_visits(statement: Statement) -> Result<Statement> {
    let domain = Set::new(&statement.domain).lexmin(&idle_counters(&statement))?.simplified().to_cond()?;
    Ok(Statement { domain, ..statement })
}
