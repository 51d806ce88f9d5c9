//! Runs the steps that model a region, and puts the result into its final form.

use super::builder::Builder;
use super::complex::drop_rare_paths;
use super::reroll::reroll;
use crate::arrays::shape::{Shape, Touch};
use crate::llvm::ir::{End, ValueId};
use crate::normalize::Forms;
use crate::reason::{Reason, Result};
use crate::regions::lifetimes::Scopes;
use crate::regions::region::Region;
use polyopt_isl::Set;
use polyopt_model::{Access, Array, DataCheck, Index, Kind, Op, Scop, Source, Statement, Storage, Type, Var};
use std::collections::{BTreeMap, BTreeSet};

const MAX_STATEMENTS: usize = 64;
const MAX_SIZE_PARAMETERS: usize = 24;
const MAX_COEFFICIENT: u64 = 1 << 22;
/// How the counters begin that LLVM and polyopt make.
const MADE_UP_COUNTERS: [&str; 5] = ["indvar", "lsr", "polyopt", "niter", "_"];
const ISL_OPERATIONS: u64 = 1_500_000;

/// A region's description, and the LLVM values that go into it and come out.
pub struct Model {
    pub scop: Scop,
    pub arguments: Vec<ValueId>,
    pub live_outs: Vec<ValueId>,
    pub resumed: Vec<ValueId>,
    pub scopes: Scopes,
}

pub fn model(region: &Region, forms: Forms) -> Result<Model> {
    polyopt_isl::set_budget(ISL_OPERATIONS);
    // A computed goto names its targets by address, which splicing would move.
    if region.cfg.predecessors[region.entry].iter().any(|&from| region.function.blocks[from].end == End::Other) {
        return Err(Reason::ControlFlow.into());
    }
    let (live_outs, scopes) = (region.live_outs()?, region.scopes()?);
    let mut builder = Builder::new(region, forms)?;
    let (mut statements, results) = builder.statements(&live_outs)?;
    let idle = builder.move_temporaries(&mut statements, &results)?;
    if statements.iter().all(|statement| statement.body.control().is_none()) {
        reroll(&mut builder, &mut statements)?;
    }
    builder.join_statements(&mut statements, &results);
    check_size(&statements)?;
    if let Some(table) = builder.row_exchange.as_ref().map(|exchange| exchange.arrays.table) {
        let has = |own: &Statement, is_store: bool| {
            own.body.accesses().any(|(op, access)| access.array == table && op.is_store() == is_store)
        };
        // Entries are exchanged late, so nothing else may look at them.
        if statements.iter().any(|own| has(own, false) != has(own, true)) {
            return Err(Reason::Base.into());
        }
    }
    let (reads, mut data_checks) = builder.statements_for_the_guard(&mut statements)?;
    let working = statements.len();
    statements
        .extend(idle.into_iter().chain(reads).chain(data_checks.iter().flat_map(|check| check.statements.clone())));
    let arrays = (0..builder.memory.variables.len())
        .map(|array| builder.shape(array, &mut statements))
        .collect::<Result<_>>()?;
    let typed = |array: usize| Ok((array, builder.memory.variables[array].ty.ok_or(Reason::Type)?));
    let mut scop =
        Scop { arrays, statements, results: results.into_iter().map(typed).collect::<Result<_>>()?, ..Scop::default() };
    let resumed = builder.resumed();
    scop.resumed = scop.results.split_off(live_outs.len());
    scop.exchange_by_pointers = builder.row_exchange.as_ref().map(|exchange| exchange.arrays);
    scop.may_overreach = builder.may_overreach || !resumed.is_empty() || scop.exchange_by_pointers.is_some();
    scop.assumed_apart = builder.possible_overlaps(&scop)?;
    builder.guard_loaded_parameters()?;
    for deepest in scop.statements.iter().filter(|statement| statement.depth == scop.depth()).take(1) {
        if !builder.assumptions.allow_some(&Set::new(&deepest.domain))? {
            return Err(Reason::Wraps.into());
        }
    }
    scop.assumptions = builder.assumptions.conds()?;
    scop.expectations = builder.expectations.conds()?;
    scop.step = builder.values.step();
    scop.scratch = builder.scratch_arrays(&scopes);
    scop.parameters = builder.values.parameters.list.clone();
    scop.loop_names = builder.loop_names();
    scop.sum_checks = builder.assumptions.sum_checks;
    let kept = drop_unused_parameters(&mut scop, forms);
    for check in data_checks.iter_mut().rev() {
        check.statements = scop.statements.split_off(scop.statements.len() - check.statements.len());
    }
    scop.data_checks = data_checks;
    scop.idle = scop.statements.split_off(working);
    let values = Vec::from_iter(kept.into_iter().map(|param| builder.values.parameters.values[param]));
    let arguments = Vec::from_iter(values.iter().flatten().copied());
    for (parameter, value) in scop.parameters.iter_mut().zip(values) {
        parameter.local_bytes =
            value.filter(|_| resumed.is_empty()).and_then(|value| region.small_private_array(value, &arguments));
    }
    Ok(Model { scop, arguments, live_outs, resumed, scopes })
}

fn check_size(statements: &[Statement]) -> Result<()> {
    let bounds: BTreeSet<Var> = statements.iter().flat_map(|statement| statement.domain.vars()).collect();
    let is_steep =
        |index: &Index| index.terms().any(|(c, factors)| !factors.is_empty() && c.unsigned_abs() > MAX_COEFFICIENT);
    Err(match statements.len() {
        _ if statements.iter().all(|statement| statement.depth == 0) => Reason::NoEffect,
        count if count > MAX_STATEMENTS => Reason::Budget("64 statements"),
        _ if bounds.iter().filter(|var| matches!(var, Var::Param(_))).count() > MAX_SIZE_PARAMETERS => {
            Reason::Budget("24 parameters in bounds")
        }
        _ if statements.iter().any(|statement| statement.domain.any_index(&mut |index| is_steep(index))) => {
            Reason::Budget("22-bit coefficients in bounds")
        }
        _ => return Ok(()),
    }
    .into())
}

impl Builder<'_> {
    /// Those that only read, and those that test the data.
    fn statements_for_the_guard(&mut self, statements: &mut [Statement]) -> Result<(Vec<Statement>, Vec<DataCheck>)> {
        let (lengths, reads): (Vec<_>, Vec<_>) = self.table_reads()?.into_iter().partition(|read| read.1);
        let mut operands = Vec::<Statement>::new();
        let is_fixed = |array: usize| {
            !self.memory.is_temporary(array) && self.writes.iter().all(|write| write.access.array != array)
        };
        let depth = statements.iter().map(|statement| statement.depth).max();
        for statement in statements
            .iter_mut()
            .filter(|own| Some(own.depth) == depth && own.body.ops.iter().any(Op::is_complex_product))
        {
            for check in drop_rare_paths(statement, &is_fixed) {
                let is_new = operands.iter().all(|known| (&known.domain, &known.body) != (&check.domain, &check.body));
                operands.extend(is_new.then_some(check));
            }
        }
        let lengths = lengths.into_iter().map(|read| read.0).collect();
        let mut checks = vec![
            DataCheck { statements: lengths, meaning: "its rows are equally long", stops_at_a_failure: true },
            DataCheck {
                statements: operands,
                meaning: "its complex numbers are finite, and far from overflowing",
                stops_at_a_failure: false,
            },
        ];
        checks.retain(|check| !check.statements.is_empty());
        Ok((reads.into_iter().map(|read| read.0).collect(), checks))
    }

    /// The local arrays whose lives begin in one place, each with the loops around that, and those that only the region reads.
    fn scratch_arrays(&self, scopes: &Scopes) -> Vec<(usize, usize)> {
        let region = self.region;
        let scratch = |array: usize| {
            let parameters = &self.values.parameters.values;
            let local = parameters[self.memory.variables[array].base?]?;
            if !scopes.inner.contains(&local) {
                let has_alias =
                    parameters.iter().flatten().any(|&other| other != local && region.function.root(other) == local);
                return (!has_alias && region.is_only_reader(local)).then_some((array, 0));
            }
            let mut starts =
                region.instructions().filter(|&id| region.function.values[id].lifetime_marker() == Some((local, true)));
            let start = starts.next().filter(|_| starts.next().is_none() && !region.escapes(local))?;
            Some((array, region.depth(region.block_of(start)?)))
        };
        (0..self.memory.variables.len()).filter_map(scratch).collect()
    }

    /// Without debug information, clang names a counter's phi after its variable.
    fn loop_names(&mut self) -> BTreeMap<i64, String> {
        let (region, mut names) = (self.region, BTreeMap::new());
        let function = region.function;
        for &header in region.blocks.iter().filter(|&&block| region.cfg.loop_headed_by(block).is_some()) {
            let mut counters = Vec::from_iter(
                function.phis(header).filter(|&phi| matches!(function.values[phi].scalar(), Some(Type::Int(_)))),
            );
            counters.retain(|&phi| self.values.value(phi).is_some());
            counters.sort_by_key(|phi| !function.variables.contains_key(phi));
            let is_own = |name: &String| !MADE_UP_COUNTERS.iter().any(|start| name.starts_with(start));
            names.extend(
                counters
                    .into_iter()
                    .filter_map(|phi| function.name_of(phi))
                    .find(is_own)
                    .map(|name| (region.start_of(header), name)),
            );
        }
        names
    }

    /// Describes an array, and turns the offsets of its accesses into subscripts.
    fn shape(&mut self, array: usize, statements: &mut [Statement]) -> Result<Array> {
        let variable = &self.memory.variables[array];
        let name = variable.name.clone();
        let Some(base) = variable.base else {
            return Ok(Array { name, storage: Storage::Temporary, unit: variable.ty.map_or(8, |ty| ty.bytes()) });
        };
        let is_direct = |access: &Access| access.array == array && !access.subscripts.is_empty();
        let mut touches = Vec::new();
        for statement in statements.iter() {
            for (op, access) in statement.body.accesses().filter(|(_, access)| is_direct(access)) {
                let domain = Set::new(&(statement.domain.clone() & access.when.clone()));
                touches.push(Touch { offset: domain.simplify(&access.subscripts[0])?, bytes: op.ty.bytes(), domain });
            }
        }
        let is_only_read =
            self.values.forms == Forms::All && self.writes.iter().all(|write| write.access.array != array);
        let assumptions = if is_only_read { &mut self.expectations } else { &mut self.assumptions };
        let parameters = &mut self.values.parameters;
        let pitches = parameters.pitches(base);
        let shape = match touches.is_empty() {
            true => Some(Shape { origin: Index::default(), strides: vec![1.into()], unit: 1, pitches }),
            false => Shape::find(
                &touches,
                &variable.declared_rows,
                pitches,
                is_only_read,
                self.values.forms,
                parameters,
                assumptions,
            )?,
        };
        let not_affine = || Reason::Subscript(name.clone());
        let shape = shape.ok_or_else(not_affine)?;
        let mut touches = touches.iter();
        for op in statements.iter_mut().flat_map(|statement| &mut statement.body.ops) {
            if let Kind::Load(access) | Kind::Store(access) = &mut op.kind
                && is_direct(access)
                && let Some(touch) = touches.next()
            {
                access.subscripts =
                    shape.subscripts(&touch.offset, &touch.domain, parameters)?.ok_or_else(not_affine)?;
            }
        }
        let strides = shape.pitches.into_iter().map(Index::from).chain(shape.strides).collect();
        let storage = Storage::Memory { base, origin: shape.origin, strides, aligned: variable.aligned };
        Ok(Array { name, storage, unit: shape.unit })
    }

    /// The pairs of a written array and another one that LLVM's rules do not keep apart.
    fn possible_overlaps(&self, scop: &Scop) -> Result<Vec<(usize, usize)>> {
        let pointer = |array: usize| self.values.parameters.values[self.memory.variables[array].base?];
        let are_distinct =
            |a, b| pointer(a).zip(pointer(b)).is_some_and(|(a, b)| self.region.function.are_distinct(a, b));
        let accesses =
            || scop.statements.iter().flat_map(|statement| statement.body.accesses()).map(|(_, access)| access);
        let used: BTreeSet<usize> =
            accesses().map(|access| access.array).filter(|&array| !self.memory.is_temporary(array)).collect();
        let is_indirect = |array: usize| {
            scop.statements
                .iter()
                .flat_map(|own| own.body.accesses())
                .any(|(op, access)| access.array == array && op.is_indirect())
        };
        if let Some(&array) = used.iter().find(|&&array| is_indirect(array) && !scop.resumed.is_empty()) {
            return Err(Reason::Subscript(scop.arrays[array].name.clone()).into());
        }
        let mut pairs = Vec::new();
        for &written in used.iter().filter(|&&array| scop.writes(array)) {
            if is_indirect(written) {
                return Err(Reason::IndirectWrite(scop.arrays[written].name.clone()).into());
            }
            for &other in used.iter().filter(|&&other| other != written && !are_distinct(written, other)) {
                // The guard can work out the offsets ahead, if the region does not change what they come from.
                let has_rows = !self.values.tables.loads.is_empty();
                if is_indirect(other) && (has_rows || scop.indirections(other).is_none()) {
                    return Err(Reason::IndirectOverlap(scop.arrays[other].name.clone()).into());
                }
                if !pairs.contains(&(other, written)) {
                    pairs.push((written, other));
                }
            }
        }
        Ok(pairs)
    }
}

/// Renumbers the parameters that are needed, and returns their old numbers.
fn drop_unused_parameters(scop: &mut Scop, forms: Forms) -> Vec<usize> {
    let used = std::cell::RefCell::new(BTreeSet::new());
    let note = |param| {
        used.borrow_mut().insert(param);
        param
    };
    renumber_uses(scop, &note);
    // A value that cancelled out did so only if memory is not written there.
    (0..scop.parameters.len())
        .filter(|&param| matches!(scop.parameters[param].source, Source::Loaded { .. }))
        .for_each(|param| _ = note(param));
    for param in (0..scop.parameters.len()).rev() {
        if used.borrow().contains(&param) {
            renumber_source(&mut scop.parameters[param].source, &note);
        }
    }
    let mut kept: Vec<usize> = used.into_inner().into_iter().collect();
    kept.sort_by_key(|&param| forms == Forms::All && scop.parameters[param].source != Source::Argument);
    let new_number = |param| kept.iter().position(|&own| own == param).unwrap_or(param);
    scop.parameters = kept.iter().map(|&param| scop.parameters[param].clone()).collect();
    scop.parameters.iter_mut().for_each(|parameter| renumber_source(&mut parameter.source, &new_number));
    renumber_uses(scop, &new_number);
    kept
}

fn renaming(number: &dyn Fn(usize) -> usize) -> impl Fn(Var) -> Option<Index> {
    move |var| if let Var::Param(param) = var { Some(Var::Param(number(param)).into()) } else { None }
}

fn renumber_source(source: &mut Source, number: &dyn Fn(usize) -> usize) {
    let rename = renaming(number);
    match source {
        Source::Argument | Source::Pitch => {}
        Source::Rows(table) => {
            table.base = number(table.base);
            table
                .dimensions
                .iter_mut()
                .for_each(|(pitch, stride)| (*pitch, *stride) = (number(*pitch), stride.substitute(&rename)));
        }
        Source::Derived(index) => *index = index.substitute(&rename),
        Source::Loaded { base, offset, when, probe } => {
            *probe = probe.substitute(&rename);
            (*base, *offset, *when) = (number(*base), offset.substitute(&rename), when.substitute(&rename));
        }
    }
}

fn renumber_uses(scop: &mut Scop, number: &dyn Fn(usize) -> usize) {
    let rename = renaming(number);
    for statement in &mut scop.statements {
        *statement = statement.substitute(&rename);
        for op in &mut statement.body.ops {
            if let Kind::Param(param) = &mut op.kind {
                *param = number(*param);
            }
        }
    }
    for array in &mut scop.arrays {
        if let Storage::Memory { base, origin, strides, .. } = &mut array.storage {
            *base = number(*base);
            strides.iter_mut().chain([origin]).for_each(|index| *index = index.substitute(&rename));
        }
    }
    for check in &mut scop.sum_checks {
        check
            .terms
            .iter_mut()
            .flat_map(|(factor, value)| [factor, value])
            .for_each(|index| *index = index.substitute(&rename));
    }
    scop.step = scop.step.map(number);
    let conds = scop
        .assumptions
        .iter_mut()
        .chain(&mut scop.expectations)
        .chain(scop.sum_checks.iter_mut().map(|check| &mut check.domain));
    conds.for_each(|cond| *cond = cond.substitute(&rename));
}
