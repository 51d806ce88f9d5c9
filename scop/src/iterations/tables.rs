//! Arrays whose rows come from a table of pointers: `double **`, `vector<vector<T>>`, `Vec<Vec<T>>`.
//!
//! A pointer from such a table is taken for `rows + pitch × row`, as if the rows lay evenly. Code generation looks them up
//! again. Whatever else the entries hold, such as each row's length or end, is assumed to be the same for all rows.

use super::affine::{Affine, Evaluator};
use super::parameters::Read;
use crate::llvm::ir::{BlockId, Def, ValueId};
use polyopt_model::{Index, Type, Var, gcd};
use std::collections::{BTreeMap, BTreeSet};

/// Of tables that point to tables.
const MAX_LEVELS: usize = 3;
const POINTER_BYTES: i64 = 8;

/// A table's pointer parameter, and an offset into each of its entries.
type Field = (usize, i64);

#[derive(Default)]
pub struct Tables {
    /// The bytes of each table's entries.
    steps: BTreeMap<usize, i64>,
    /// The pointers that only mark where a row ends, each with the offset of that to its start.
    ends: BTreeMap<Field, i64>,
    uniform: BTreeMap<Field, Uniform>,
    /// Each load from a table. Those that find the start of a row assume nothing.
    pub loads: BTreeMap<ValueId, Option<Uniform>>,
    /// Further loads of a row's start, whose entry depends on data.
    pub picked_by_data: BTreeSet<ValueId>,
}

/// What a field is assumed to hold in all entries.
#[derive(Clone, Copy)]
pub struct Uniform {
    pub parameter: usize,
    /// For the end of a row: how many bytes before it the start is. The parameter is their distance.
    pub start: Option<i64>,
}

/// Where a load reads a table.
pub struct Entry {
    pub field: Field,
    /// The subscripts that pick it.
    pub row: Vec<Index>,
    address: Affine,
}

impl Evaluator<'_> {
    pub(super) fn find_tables(&mut self) {
        let is_load = |&id: &ValueId| matches!(self.at(id).def, Def::Load { .. });
        let loads = Vec::from_iter(self.region.instructions().filter(is_load));
        let pointers = Vec::from_iter(loads.iter().copied().filter(|&id| self.at(id).scalar() == Some(Type::Pointer)));
        for _ in 0..MAX_LEVELS {
            let (mut steps, mut varying) = (BTreeMap::new(), BTreeSet::new());
            for (table, offset) in Vec::from_iter(pointers.iter().filter_map(|&id| self.place(self.at(id).operands[0])))
            {
                let pitches = self.parameters.pitches(table);
                varying.extend((offset.uses_counters() || !pitches.is_empty()).then_some(table));
                let own = pitches.into_iter().fold(offset, |offset, pitch| offset.split_at(pitch).1);
                let step = steps.entry(table).or_insert(0);
                *step = gcd(*step, (&own - own.constant_term()).content());
            }
            steps.retain(|table, step| {
                varying.contains(table) && *step % POINTER_BYTES == 0 && !self.tables.steps.contains_key(table)
            });
            if steps.is_empty() {
                break;
            }
            self.tables.steps.extend(steps.into_iter().map(|(table, step)| (table, step.max(POINTER_BYTES))));
            self.start_afresh();
        }
        if !self.tables.steps.is_empty() {
            self.find_ends(&pointers);
            self.tables.loads.clear();
            self.tables.picked_by_data.clear();
            self.start_afresh();
        }
    }

    /// A pointer that nothing is read or written through is the end of a row that an earlier field starts, or just data.
    fn find_ends(&mut self, pointers: &[ValueId]) {
        let fields = BTreeSet::from_iter(pointers.iter().filter_map(|&id| Some(self.entry(id)?.field)));
        let mut followed = BTreeSet::new();
        for value in self.region.instructions().map(|id| &self.region.function.values[id]) {
            let accessed = match value.def {
                Def::Load { .. } | Def::Call(_) => &value.operands[..],
                Def::Store { .. } => &value.operands[1..],
                _ => continue,
            };
            for &pointer in
                accessed.iter().filter(|&&pointer| self.region.function.values[pointer].scalar() == Some(Type::Pointer))
            {
                let table = self.place(pointer).and_then(|(base, _)| self.parameters.list[base].row_table());
                followed.extend(table.map(|table| (table.base, table.start)));
            }
        }
        self.tables.steps.retain(|table, _| followed.iter().any(|field| field.0 == *table));
        for &end in fields.difference(&followed) {
            let is_start = |start: &&Field| start.0 == end.0 && !self.tables.ends.contains_key(start);
            let start = fields.range(..end).rfind(is_start).map(|start| (end, start.1));
            self.tables.ends.extend(start);
        }
    }

    fn place(&mut self, pointer: ValueId) -> Option<(usize, Index)> {
        let address = self.value(pointer).or_else(|| Some(self.through_data(pointer).pop()?.address))?;
        self.parameters.split_address(&address.index)
    }

    pub fn entry(&mut self, load: ValueId) -> Option<Entry> {
        let pointer = Some(self.at(load).operands[0]).filter(|_| !self.tables.steps.is_empty())?;
        let (address, (table, mut offset)) = (self.value(pointer)?, self.place(pointer)?);
        let (step, mut row) = (*self.tables.steps.get(&table)?, Vec::new());
        for pitch in self.parameters.pitches(table) {
            let (subscript, rest) = offset.split_at(pitch);
            row.push(subscript);
            offset = rest;
        }
        let field = offset.constant_term().rem_euclid(step);
        row.push(self.parameters.linearize(&(offset - field).exact_div(step)?));
        row.iter().all(Index::is_affine).then_some(Entry { field: (table, field), row, address })
    }

    pub(super) fn table_entry(&mut self, id: ValueId) -> Option<Affine> {
        let Entry { field, row, address } =
            self.entry(id).filter(|_| self.region.is_resumable() || !self.is_overwritten(self.at(id)))?;
        let (ty, start) = (self.at(id).scalar()?, self.tables.ends.get(&field).copied());
        if ty != Type::Pointer && field.1 + ty.bytes() > self.tables.steps[&field.0] {
            return None;
        }
        let is_fixed = !address.index.uses_counters() && self.parameters.pitches(field.0).is_empty();
        let uniform = match start {
            None if ty == Type::Pointer => None,
            _ if address.index.data_var().is_some() => return None,
            None if is_fixed || !self.is_a_length(id) => {
                return None;
            }
            _ => Some(self.uniform(id, field, &address.index, start.map(|start| field.1 - start))?),
        };
        if address.index.data_var().is_some() {
            self.tables.picked_by_data.insert(id);
        } else {
            self.tables.loads.insert(id, uniform);
        }
        let mut index = uniform.map_or(Index::default(), |own| Var::Param(own.parameter).into());
        if ty == Type::Pointer {
            let (rows, pitches) = self.parameters.rows(field.0, start.unwrap_or(field.1), self.tables.steps[&field.0]);
            index = row.iter().zip(pitches).map(|(subscript, pitch)| subscript * pitch).sum::<Index>()
                + Var::Param(rows)
                + index;
        }
        Some(Affine::exact(index).needing(&address.needs))
    }

    /// The field is sampled where this load first reads it, unless it has been found elsewhere.
    fn uniform(&mut self, load: ValueId, field: Field, address: &Index, start: Option<i64>) -> Option<Uniform> {
        let ty = self.at(load).scalar()?;
        if !self.is_foreseeable(self.region.block_of(load)?)? {
            return None;
        }
        if let Some(&known) = self.tables.uniform.get(&field) {
            return (self.parameters.list[known.parameter].ty == if start.is_some() { Type::INDEX } else { ty })
                .then_some(known);
        }
        let first =
            (address - Var::Param(field.0)).substitute(&|var| matches!(var, Var::Counter(_)).then(Index::default));
        if first.any_var(&mut |var| !matches!(var, Var::Param(_))) {
            return None;
        }
        let mut sample = |offset: Index| {
            let parameter = self.parameters.loaded(field.0, offset, ty);
            self.parameters.reads.push(Read {
                parameter,
                load,
                always_exists: false,
                is_sample: true,
                is_foreseeable: true,
            });
            parameter
        };
        let parameter = match (start.map(|bytes| sample(&first - bytes)), sample(first)) {
            (Some(start), end) => self.parameters.named(Index::from(Var::Param(end)) - Var::Param(start)),
            (None, value) => value,
        };
        Some(*self.tables.uniform.entry(field).or_insert(Uniform { parameter, start }))
    }

    /// Whether a block's branch may end its loop or the program.
    pub(super) fn leaves(&self, block: BlockId) -> bool {
        let (cfg, successors) = (self.region.cfg, &self.region.function.blocks[block].successors);
        self.region.aborts(block)
            || cfg.loop_of[block].is_some_and(|id| successors.iter().any(|&next| !cfg.contains(id, next)))
    }

    /// Whether the end of a loop or a check depends on a load.
    fn is_a_length(&self, load: ValueId) -> bool {
        let blocks = self.region.blocks.iter().filter(|&&block| self.leaves(block));
        let mut tests = blocks.flat_map(|&block| &self.region.function.blocks[block].end_operands);
        tests.any(|&test| self.region.sources(test).contains(&load))
    }
}
