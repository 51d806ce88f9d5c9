//! The values that are fixed while a region runs.

use crate::diagnosis::spelling;
use crate::llvm::ir::{Def, Function, Value, ValueId, Variable};
use polyopt_model::{Atom, Cond, Index, Parameter, RowTable, Source, Type, Var};
use std::collections::HashMap;

#[derive(Default)]
pub struct Parameters {
    pub list: Vec<Parameter>,
    /// The LLVM value of each parameter that is an argument.
    pub values: Vec<Option<ValueId>>,
    pub reads: Vec<Read>,
    variables: HashMap<usize, Variable>,
}

/// A load whose value is a parameter.
#[derive(Clone, Copy, PartialEq)]
pub struct Read {
    pub parameter: usize,
    pub load: ValueId,
    /// It may be read whether or not the original does.
    pub always_exists: bool,
    /// Only the first iteration's is. The others are assumed to find the same value.
    pub is_sample: bool,
    /// The data has no say in whether the original makes it.
    pub is_foreseeable: bool,
}

/// 1 if an index grows with its counters, or else -1.
fn counting(index: &Index) -> i64 {
    index.terms().filter(|term| term.1.iter().any(Atom::uses_counters)).last().map_or(1, |term| term.0.signum())
}

impl Parameters {
    fn add(&mut self, name: String, ty: Type, source: Source, value: Option<ValueId>) -> usize {
        let same = |n: &usize| self.values[*n] == value && self.list[*n].source == source && self.list[*n].ty == ty;
        (0..self.list.len()).find(same).unwrap_or_else(|| {
            let name = if name.is_empty() { format!("value{}", self.list.len()) } else { name };
            self.list.push(Parameter { name, ty, source, local_bytes: None });
            self.values.push(value);
            self.list.len() - 1
        })
    }

    pub fn argument(&mut self, function: &Function, value: ValueId, ty: Type) -> usize {
        let variable = function.variables.get(&function.without_casts(value));
        let name = match (variable, &function.values[function.without_casts(value)]) {
            (Some(variable), _) => variable.name.clone(),
            (_, Value { def: Def::Load { .. }, .. }) if !function.variables.is_empty() => {
                spelling::value(function, value)
            }
            _ => match &function.values[value] {
                Value { name, def: Def::Argument { position, .. }, .. } if name.is_empty() => format!("arg{position}"),
                named => named.name.clone(),
            },
        };
        let number = self.add(name, ty, Source::Argument, Some(value));
        self.variables.extend(variable.map(|variable| (number, variable.clone())));
        number
    }

    pub fn loaded(&mut self, base: usize, offset: Index, ty: Type) -> usize {
        let variable = self.variables.get(&base);
        let name = match (variable, variable.zip(offset.as_constant()).and_then(|(own, offset)| own.member_at(offset)))
        {
            (_, Some(member)) => member,
            (Some(own), None) if own.is_address && own.is_scalar => {
                self.list[base].name = format!("{}.address", own.name);
                own.name.clone()
            }
            // A container's elements go by its name.
            (Some(own), None) if ty == Type::Pointer => own.name.clone(),
            _ => format!("*{}", self.list[base].name),
        };
        self.add(name, ty, Source::Loaded { base, offset, when: Cond::TRUE, probe: Cond::FALSE }, None)
    }

    pub fn derived(&mut self, index: Index) -> Index {
        Var::Param(self.named(index)).into()
    }

    /// The number of the parameter for a function of others.
    pub fn named(&mut self, index: Index) -> usize {
        self.add(String::new(), Type::INDEX, Source::Derived(index), None)
    }

    /// The array whose rows lie at every `step` bytes of a table from `start` on, with its pitches.
    pub fn rows(&mut self, table: usize, start: i64, step: i64) -> (usize, Vec<Var>) {
        let is_known = |own: &Parameter| own.row_table().is_some_and(|own| (own.base, own.start) == (table, start));
        let rows = self.list.iter().position(is_known).unwrap_or_else(|| {
            let name = self.list[table].name.clone();
            let strides = self.pitches(table).into_iter().map(Index::from).chain([step.into()]);
            let mut pitch = |stride| {
                self.list.push(Parameter {
                    name: format!("{name}.pitch"),
                    ty: Type::INDEX,
                    source: Source::Pitch,
                    local_bytes: None,
                });
                self.values.push(None);
                (self.list.len() - 1, stride)
            };
            let dimensions = strides.map(&mut pitch).collect();
            self.add(
                format!("{name}.rows"),
                Type::Pointer,
                Source::Rows(RowTable { base: table, start, dimensions }),
                None,
            )
        });
        (rows, self.pitches(rows))
    }

    /// None, unless the pointer stands for rows from a table.
    pub fn pitches(&self, base: usize) -> Vec<Var> {
        self.list[base].row_table().iter().flat_map(|table| &table.dimensions).map(|own| Var::Param(own.0)).collect()
    }

    pub fn is_pitch(&self, var: Var) -> bool {
        matches!(var, Var::Param(param) if self.list[param].source == Source::Pitch)
    }

    /// Whether it says where something lies, and so is no number.
    pub fn is_pointer(&self, var: Var) -> bool {
        matches!(var, Var::Param(param) if self.list[param].ty == Type::Pointer) || self.is_pitch(var)
    }

    pub fn has_pitch(&self, index: &Index) -> bool {
        index.any_var(&mut |var| self.is_pitch(var))
    }

    pub fn has_pointer(&self, index: &Index) -> bool {
        index.any_var(&mut |var| self.is_pointer(var))
    }

    /// With the distance between two pointers, such as a container's end and start, as a parameter of its own.
    pub fn with_distance(&mut self, index: &Index) -> Index {
        let pointers = Vec::from_iter(index.vars().into_iter().filter(|&var| self.is_pointer(var)));
        let is_real = |var: &Var| matches!(var, Var::Param(param) if matches!(self.list[*param].source, Source::Argument | Source::Loaded { .. }));
        match (&pointers[..], pointers.iter().all(is_real)) {
            (&[start, end], true)
                if let Some(sign @ (1 | -1)) = index.slope(end)
                    && index.slope(start) == Some(-sign) =>
            {
                // A loop's test compares the end with where the loop has got to.
                let sign = if index.uses_counters() { -counting(index) * sign } else { sign };
                let distance = (Index::from(end) - start) * sign;
                let own = index.coefficient(end) * sign;
                index - &distance * own + self.derived(distance) * own
            }
            _ => index.clone(),
        }
    }

    /// The pointer parameter of an address, and the offset from it.
    pub fn split_address(&self, address: &Index) -> Option<(usize, Index)> {
        let base = address.vars().into_iter().find(|&var| self.is_pointer(var) && !self.is_pitch(var))?;
        let (Var::Param(param), offset) = (base, address - base) else { return None };
        let own = self.pitches(param);
        (!offset.any_var(&mut |var| self.is_pointer(var) && !own.contains(&var))).then_some((param, offset))
    }

    /// Gives each product of parameters a name of its own, which isl can work with.
    pub fn linearize(&mut self, index: &Index) -> Index {
        if index.is_affine() {
            return index.clone();
        }
        let term = |(coefficient, factors): (i64, &[Atom])| {
            let product = Index::term(1, factors);
            let product = match factors {
                _ if product.is_affine() => product,
                _ if !product.any_var(&mut |var| !matches!(var, Var::Param(_))) => self.derived(product),
                [Atom::Div(a, b)] => self.linearize(a).floor_div(&**b),
                [Atom::Min(a, b)] => self.linearize(a).at_most(self.linearize(b)),
                [Atom::Max(a, b)] => self.linearize(a).at_least(self.linearize(b)),
                [Atom::Select(c, a, b)] => Index::select(self.linearize_cond(c), self.linearize(a), self.linearize(b)),
                _ => product,
            };
            product * coefficient
        };
        index.terms().map(term).sum()
    }

    pub fn linearize_cond(&mut self, cond: &Cond) -> Cond {
        cond.map(&mut |index| self.linearize(index))
    }
}
