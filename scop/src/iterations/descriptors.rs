//! Fortran's array descriptors, as `ISO_Fortran_binding.h` lays them out. Each of their fields that would keep a
//! subscript from being affine is assumed to be as it usually is.

use super::affine::{Affine, Evaluator};
use crate::llvm::ir::{Def, ValueId};
use polyopt_model::{Index, Source, Type, Var};
use std::collections::{BTreeMap, BTreeSet};

/// In bytes, after the address of the data: the first dimension, the length of each, and its fields.
const DIMENSIONS: i64 = 24;
const DIMENSION: i64 = 24;
const LOWER_BOUND: i64 = 0;
const STRIDE: i64 = 16;
const MAX_RANK: i64 = 15;
const MAX_ELEMENT: i64 = 256;

/// What parameters are assumed to equal.
#[derive(Default)]
pub struct Usual(BTreeMap<Var, Index>);

impl Usual {
    pub fn applied_to(&self, affine: Affine) -> Affine {
        match self.0.iter().find(|(var, _)| affine.index == Index::from(**var)) {
            Some((&var, value)) => affine.with(value.clone(), true, false).needing(&value.equals(var)),
            None => affine,
        }
    }
}

/// The accesses through one descriptor.
#[derive(Default)]
struct Uses {
    addresses: Vec<Index>,
    element: i64,
    is_written: bool,
}

impl Evaluator<'_> {
    pub(super) fn find_descriptors(&mut self) {
        let (region, mut all) = (self.region, BTreeMap::<(usize, i64), Uses>::new());
        for id in region.instructions() {
            let (access, is_store) = (self.at(id), matches!(self.at(id).def, Def::Store { .. }));
            let Some(&pointer) = access.operands.last().filter(|_| is_store || matches!(access.def, Def::Load { .. }))
            else {
                continue;
            };
            if !matches!(self.at(region.function.root(pointer)).def, Def::Load { .. }) {
                continue;
            }
            let ty = if is_store { self.at(access.operands[0]).scalar() } else { access.scalar() };
            let Some((address, ty)) = self.value(pointer).map(|own| own.index).zip(ty) else { continue };
            let data = self.parameters.split_address(&address).and_then(|(data, _)| self.place_of(Var::Param(data)));
            if let Some(uses) = data.map(|descriptor| all.entry(descriptor).or_default()) {
                (uses.element, uses.is_written) = (uses.element.max(ty.bytes()), uses.is_written || is_store);
                uses.addresses.push(address);
            }
        }
        let mut usual = BTreeMap::new();
        for (descriptor, Uses { addresses, element, is_written }) in all {
            let mut fields = BTreeMap::<(i64, i64), BTreeSet<Var>>::new();
            for var in BTreeSet::from_iter(addresses.iter().flat_map(Index::vars)) {
                self.field(descriptor, var)
                    .into_iter()
                    .for_each(|field| _ = fields.entry(field).or_default().insert(var));
            }
            // With strides in bytes, a constant picks a part of the element, as of a complex number.
            let has_stride = |address: &&Index| {
                fields.get(&(0, STRIDE)).is_some_and(|vars| vars.iter().any(|&var| address.uses(var)))
            };
            let parts = addresses.iter().filter(has_stride).map(Index::constant_term);
            let element = parts.filter(|part| (0..MAX_ELEMENT).contains(part)).max().unwrap_or(0) + element;
            let counts_bytes =
                |var: &Var| addresses.iter().any(|address| address.split_at(*var).0.content() % element != 0);
            for (&(dimension, field), vars) in &fields {
                let is_in = |address: &Index| vars.iter().any(|&var| address.uses(var));
                for &var in vars {
                    let value = match field {
                        STRIDE if counts_bytes(&var) && dimension == 0 => element.into(),
                        STRIDE if counts_bytes(&var) => {
                            self.parameters.derived(Index::from(var).floor_div(element)) * element
                        }
                        // A section such as `a(:)` begins at the bound, wherever the other subscripts put that.
                        LOWER_BOUND if is_written && !addresses.iter().all(is_in) && is_subtracted(&addresses, var) => {
                            1.into()
                        }
                        _ => continue,
                    };
                    usual.insert(var, value);
                }
            }
        }
        if !usual.is_empty() {
            self.usual = Usual(usual);
            self.start_afresh();
        }
    }

    /// The pointer parameter and the offset that a parameter was loaded from.
    fn place_of(&mut self, var: Var) -> Option<(usize, i64)> {
        let Var::Param(param) = var else { return None };
        let is_load = |&value: &ValueId| matches!(self.at(value).def, Def::Load { .. });
        let (base, offset) = match (&self.parameters.list[param].source, self.parameters.values[param].filter(is_load))
        {
            (Source::Loaded { base, offset, .. }, _) => (*base, offset.clone()),
            (_, load) => {
                let address = self.value(self.at(load?).operands[0])?;
                self.parameters.split_address(&address.index)?
            }
        };
        Some((base, offset.as_constant()?))
    }

    /// The dimension of a descriptor that a parameter comes from, and the field in that.
    fn field(&mut self, (base, start): (usize, i64), var: Var) -> Option<(i64, i64)> {
        let is_wide = matches!(var, Var::Param(param) if self.parameters.list[param].ty == Type::INDEX);
        let (_, offset) = self.place_of(var).filter(|place| place.0 == base && is_wide)?;
        let offset = Some(offset - start - DIMENSIONS).filter(|offset| (0..MAX_RANK * DIMENSION).contains(offset))?;
        Some((offset / DIMENSION, offset % DIMENSION))
    }
}

fn is_subtracted(addresses: &[Index], var: Var) -> bool {
    addresses.iter().all(|address| address.split_at(var).0.terms().all(|(coefficient, _)| coefficient < 0))
}
