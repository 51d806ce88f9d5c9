//! Walks through data at run time, for what the guard cannot tell from the parameters.

use crate::lower::Lowering;
use crate::options::Options;

use crate::tree::{Group, Names, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{
    Access, Array, Binary, Buffer, Computation, Cond, DataCheck, Index, Inspection, Kind, Machine, Op, Scop, Statement,
    Storage, Type, Var,
};

pub struct Inspector<'a> {
    pub machine: &'a Machine,
    pub names: &'a Names,
    pub buffers: &'a mut Vec<Buffer>,
}

impl Inspector<'_> {
    /// The part of an array that is read through an index array. `None` if it is only read directly.
    pub fn offsets(&mut self, scop: &Scop, array: usize) -> Result<Option<Inspection>> {
        let mut statements = Vec::new();
        for statement in &scop.statements {
            let is_indirect = |op: &&Op<Access>| {
                op.place().is_some_and(|access| access.array == array && access.subscripts.is_empty())
            };
            for load in statement.body.ops.iter().filter(is_indirect) {
                statements.push(once_each(extremes_of(
                    statement,
                    load.args[0],
                    load.ty.bytes(),
                    load.guard,
                    self.buffers.len(),
                ))?);
            }
        }
        let name = format!("{}.reach", scop.arrays[array].name);
        (!statements.is_empty()).then(|| self.inspection(scop, statements, name)).transpose()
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
            statements.push(if check.stops_at_a_failure { first_visits(noted)? } else { once_each(noted)? });
        }
        self.inspection(scop, statements, "failures".into())
    }

    fn inspection(&mut self, scop: &Scop, statements: Vec<Statement>, name: String) -> Result<Inspection> {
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
    let uses = |op: &Op<Access>, var: Var| {
        op.any_var(&mut |other| other == var) || op.place().is_some_and(|access| access.uses(var))
    };
    statement.counters().filter(|&var| !statement.body.ops.iter().any(|op| uses(op, var))).collect()
}

/// With one of all instances that compute the same.
fn once_each(statement: Statement) -> Result<Statement> {
    let idle = idle_counters(&statement);
    let once = Cond::all(idle.iter().map(|&var| Index::from(var).equals(0)));
    let domain = Set::new(&statement.domain).exists(|var| idle.contains(&var)).given(&once).simplified().to_cond()?;
    Ok(Statement { domain, ..statement })
}

/// With the first of them, so that nothing is read sooner than the source reads it.
fn first_visits(statement: Statement) -> Result<Statement> {
    let domain = Set::new(&statement.domain).lexmin(&idle_counters(&statement))?.simplified().to_cond()?;
    Ok(Statement { domain, ..statement })
}
