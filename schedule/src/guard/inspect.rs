//! Finds at run time which part of an array is read through an index array, so that the guard can test for overlap.

use crate::lower::Lowering;
use crate::options::Options;

use crate::tree::{Group, Names, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{
    Access, Array, Binary, Buffer, Computation, Index, Inspection, Kind, Machine, Op, Scop, Statement, Storage, Type,
    Var,
};

pub struct Inspector<'a> {
    pub machine: &'a Machine,
    pub names: &'a Names,
    pub buffers: &'a mut Vec<Buffer>,
}

impl Inspector<'_> {
    /// `None` if the array is only read directly.
    pub fn inspection(&mut self, scop: &Scop, array: usize) -> Result<Option<Inspection>> {
        // The walk sees its two results as an array in memory, whose buffer is the next to be added.
        let buffer = self.buffers.len();
        let storage = Storage::Memory { base: 0, origin: Index::default(), strides: vec![8.into()], aligned: true };
        let mut arrays = scop.arrays.clone();
        arrays.resize(buffer + 1, Array { name: String::new(), storage, unit: 8 });
        let mut statements = Vec::new();
        for statement in &scop.statements {
            let is_indirect = |op: &&Op<Access>| {
                op.place().is_some_and(|access| access.array == array && access.subscripts.is_empty())
            };
            for load in statement.body.ops.iter().filter(is_indirect) {
                statements.push(extremes_of(statement, load, buffer)?);
            }
        }
        if statements.is_empty() {
            return Ok(None);
        }
        self.buffers.push(Buffer::Stack { name: format!("{}.reach", scop.arrays[array].name), bytes: 16 });
        let walked = Scop { arrays, statements, ..Scop::default() };
        let tree = Tree::open(&Group::whole(&walked, &[], self.names)?).in_source_order(&walked)?;
        let walk = Lowering::new(&walked, self.machine, &Options::default(), self.names, self.buffers)
            .alone(&tree, &Set::all())?;
        Ok(Some(Inspection { walk, buffer, first: self.names.fresh(), end: self.names.fresh() }))
    }
}

/// The statement that notes how far one load reaches, once for each different offset.
fn extremes_of(statement: &Statement, load: &Op<Access>, results: usize) -> Result<Statement> {
    let mut body = Computation { ops: statement.body.ops.clone() };
    for op in body.ops.iter_mut().filter(|op| op.has_effect()) {
        *op = Op::new(Kind::Constant(0), op.ty, &[]);
    }

    let size = body.add(Kind::Constant(load.ty.bytes() as u64), Type::INDEX, &[]);
    let end = body.add(Kind::Binary(Binary::Add), Type::INDEX, &[load.args[0], size]);
    for (slot, keep, value) in [(0, "smin", load.args[0]), (1, "smax", end)] {
        let place = Access::new(results, vec![slot.into()]);
        let old = body.add(Kind::Load(place.clone()), Type::INDEX, &[]);
        let new = body.add(Kind::Intrinsic(keep), Type::INDEX, &[old, value]);
        body.push(Op { guard: load.guard, ..Op::new(Kind::Store(place), Type::INDEX, &[new]) });
    }
    let body = body.pruned();
    let matters = |var: Var| {
        body.ops
            .iter()
            .any(|op| op.any_var(&mut |other| other == var) || op.place().is_some_and(|access| access.uses(var)))
    };
    let idle: Vec<Var> = statement.counters().filter(|&var| !matters(var)).collect();
    let once = polyopt_model::Cond::all(idle.iter().map(|&var| Index::from(var).equals(0)));
    let domain = Set::new(&statement.domain).exists(|var| idle.contains(&var)).given(&once).simplified().to_cond()?;
    Ok(Statement { domain, body, ..statement.clone() })
}
