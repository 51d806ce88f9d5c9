//! What the guard must know of the tables that rows come from.

use super::builder::Builder;
use super::forming::place;
use crate::iterations::tables::Uniform;
use crate::llvm::ir::ValueId;
use crate::reason::{Reason, Result};
use polyopt_isl::Set;
use polyopt_model::{Access, Binary, Computation, Cond, Index, Kind, Op, Statement, Type, Var};

impl Builder<'_> {
    /// A statement for each load from a table, and whether it tests that the entry is like all others.
    pub fn table_reads(&mut self) -> Result<Vec<(Statement, bool)>> {
        let (mut reads, mut entries) = (Vec::new(), Vec::new());
        for (load, uniform) in self.values.tables.loads.clone() {
            let (at, entry) = (self.point_of(load), self.values.entry(load).ok_or(Reason::Base)?);
            let row = Vec::from_iter((0..entry.row.len()).map(|dimension| Index::from(Var::Later(dimension))));
            let rows = at.domain.given(&Cond::all_equal(&entry.row, &row)).exists(|var| matches!(var, Var::Counter(_)));
            entries.push((
                entry.field.0,
                self.values.data_guard(at.block) == Some(None) && !self.values.may_be_cut_off(at.block),
                rows,
            ));
            let statement = Statement {
                depth: at.time.len() / 2,
                domain: at.domain.to_cond()?,
                time: at.time,
                body: self.read_of(load, uniform),
            };
            reads.push((statement, uniform.is_some()));
        }
        // The guard may follow pointers that the original never reads.
        for (table, _, rows) in entries.iter().filter(|own| !own.1) {
            let sure = entries.iter().filter(|own| own.0 == *table && own.1).map(|own| own.2.clone());
            self.may_overreach |= !rows.is_subset(&Set::union_of(sure))?;
        }
        for load in self.values.tables.picked_by_data.clone() {
            let at = self.point_of(load);
            let mut body = self.read_of(load, None);
            body.ops[0].args = vec![0];
            body.ops.insert(0, Op::new(Kind::Constant(0), Type::INDEX, &[]));
            reads.push((
                Statement { depth: at.time.len() / 2, domain: at.domain.to_cond()?, time: at.time, body },
                false,
            ));
            self.may_overreach = true;
        }
        reads.sort_by_key(|read| place(&read.0));
        Ok(reads)
    }

    fn read_of(&self, load: ValueId, uniform: Option<Uniform>) -> Computation<Access> {
        let (mut body, entry) = (Computation::default(), &self.reads[&load]);
        let ty = uniform.map_or(Type::INDEX, |own| self.values.parameters.list[own.parameter].ty);
        let mut value = body.add(Kind::Load(entry.clone()), ty, &[]);
        if let Some(bytes) = uniform.and_then(|own| own.start) {
            let start = body.add(Kind::Load(entry.map(&|offset| offset - bytes)), ty, &[]);
            value = body.add(Kind::Binary(Binary::Sub), ty, &[value, start]);
        }
        if let Some(Uniform { parameter, .. }) = uniform {
            let first = body.add(Kind::Param(parameter), ty, &[]);
            body.add(Kind::Compare("ne"), Type::BOOL, &[value, first]);
        }
        body
    }
}
