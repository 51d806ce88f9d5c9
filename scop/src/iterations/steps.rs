//! Strides and dilations that a condition multiplies counters by, as the padding of a convolution does.
//!
//! A stride is assumed to be one of the common ones, and a dilation to be 1. The products are then affine.

use super::affine::{Affine, Evaluator};
use crate::llvm::ir::{Def, End, ValueId};
use polyopt_model::{Atom, COMMON_STEPS, Cond, Index, Var};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Steps {
    /// All are assumed to be equal.
    strides: Vec<Var>,
    dilations: BTreeSet<Var>,
}

impl Steps {
    pub fn applied_to(&self, affine: Affine) -> Affine {
        let (mut index, mut needs) = (Index::default(), Cond::TRUE);
        if self.strides.is_empty() {
            return affine;
        }
        for (coefficient, factors) in affine.index.terms() {
            let find = |test: &dyn Fn(Var) -> bool| {
                factors.iter().find_map(|atom| match atom {
                    &Atom::Var(var) if test(var) => Some(var),
                    _ => None,
                })
            };
            let step = find(&|var| self.strides.contains(&var) || self.dilations.contains(&var));
            let (term, common) = (Index::term(coefficient, factors), Index::from(self.strides[0]));
            let Some((step, counter)) = step.zip(find(&|var| matches!(var, Var::Counter(_)))) else {
                index = index + term;
                continue;
            };
            let ([least, most], is_stride) = (COMMON_STEPS, self.strides.contains(&step));
            let [short, long] = COMMON_STEPS.map(|value| Index::from(counter) * value);
            let product = if is_stride { Index::select(common.is_le(least), short, long) } else { counter.into() };
            let others = Index::term(coefficient, &without(without(factors.to_vec(), step), counter));
            index = index + others * product;
            needs = needs
                & if is_stride {
                    common.within(least, most) & common.equals(step)
                } else {
                    Index::from(step).equals(1)
                };
        }
        affine.with(index, affine.is_signed(), affine.is_unsigned()).needing(&needs)
    }
}

fn without(mut factors: Vec<Atom>, var: Var) -> Vec<Atom> {
    if let Some(position) = factors.iter().position(|atom| *atom == Atom::Var(var)) {
        factors.remove(position);
    }
    factors
}

impl Evaluator<'_> {
    /// The parameter whose common values get versions.
    pub fn step(&self) -> Option<usize> {
        self.steps.strides.first().and_then(|&var| if let Var::Param(param) = var { Some(param) } else { None })
    }

    pub(super) fn find_steps(&mut self) {
        let region = self.region;
        let (mut exits, mut tests): (Vec<ValueId>, Vec<ValueId>) = Default::default();
        for &block in &region.blocks {
            let End::Branch(test) = region.function.blocks[block].end else { continue };
            if self.leaves(block) { exits.push(test) } else { tests.push(test) }
        }
        tests.extend(
            region
                .instructions()
                .map(|id| self.at(id))
                .filter(|value| value.def == Def::Select)
                .map(|value| value.operands[0]),
        );
        let is_risky = |id: ValueId| matches!(region.function.values[id].def, Def::Binary { op, .. } if op.can_trap());
        self.bounds = exits.into_iter().filter_map(|test| self.condition(test)).flat_map(|own| own.0.vars()).collect();
        let mut steps = Steps::default();
        for (cond, _) in Vec::from_iter(tests.into_iter().filter_map(|test| self.condition(test))) {
            cond.any_index(&mut |index| {
                let products = self.products(index).unwrap_or_default();
                steps.strides.extend(products.first().map(|own| own.1).filter(|step| !steps.strides.contains(step)));
                steps.dilations.extend(products.iter().skip(1).map(|own| own.1));
                false
            });
        }
        self.steps = steps;
        if self.step().is_some() || region.instructions().any(is_risky) {
            self.start_afresh();
        }
    }

    /// The counters of a window's position that are multiplied by steps, outermost first. A factor that bounds a loop
    /// is a pitch instead.
    fn products(&self, index: &Index) -> Option<Vec<(Var, Var)>> {
        let mut products = Vec::new();
        for (_, factors) in
            index.terms().filter(|(_, factors)| factors.len() > 1 && factors.iter().any(Atom::uses_counters))
        {
            let [Atom::Var(step @ Var::Param(_)), Atom::Var(counter)] = *factors else { return None };
            products.push((!self.bounds.contains(&step)).then_some((counter, step))?);
        }
        products.sort();
        (index.vars().iter().filter(|var| matches!(var, Var::Counter(_))).count() > 1).then_some(products)
    }
}
