//! Quotients and remainders by a value that is known only at run time.

use super::affine::{Affine, Evaluator};
use crate::llvm::ir::{Def, ValueId};
use crate::normalize::Forms;
use polyopt_model::{Atom, Binary, Cond, Index, Var};
use std::collections::BTreeMap;

fn is_fixed(index: &Index) -> bool {
    !index.any_var(&mut |var| !matches!(var, Var::Param(_)))
}

impl Evaluator<'_> {
    pub(super) fn divided_by_a_size(&mut self, id: ValueId) -> Option<Affine> {
        let value = self.at(id);
        let Def::Binary { op, .. } = value.def else { return None };
        let (is_signed, bits) = (matches!(op, Binary::SDiv | Binary::SRem), value.bits()?);
        let mut operand = |position: usize| {
            let affine = self
                .value(value.operands[position])
                .filter(|own| own.is_moderate() && !self.parameters.has_pointer(&own.index))?;
            Some(if is_signed { affine.as_signed(bits) } else { affine.as_unsigned(bits) })
        };
        let (a, b) = op.can_trap().then(|| operand(0).zip(operand(1)))??;
        if self.forms == Forms::Literal || !is_fixed(&b.index) || b.index.as_constant().is_some() {
            return None;
        }
        let (index, needs) = match op {
            Binary::SDiv | Binary::UDiv if is_fixed(&a.index) => {
                (self.fixed_quotient(&a.index, &b.index), a.index.is_ge(0))
            }
            _ if is_fixed(&a.index) => (self.parameters.derived(a.index.modulo(b.index.at_least(1))), a.index.is_ge(0)),
            Binary::SDiv | Binary::UDiv => self.exact_quotient(&a.index, &b.index)?,
            _ => self.wrapped(id, &a.index, &b.index)?,
        };
        Some(a.with(index, is_signed || a.is_signed(), !is_signed).needing(&(needs & b.needs & b.index.is_ge(1))))
    }

    /// Rounded down, where the divisor is positive.
    fn fixed_quotient(&mut self, dividend: &Index, divisor: &Index) -> Index {
        self.parameters.derived(dividend.floor_div(divisor.at_least(1)))
    }

    /// The number of a group, in a loop that steps by the groups' size. Rows are assumed to hold whole groups.
    fn exact_quotient(&mut self, dividend: &Index, divisor: &Index) -> Option<(Index, Cond)> {
        let [(1, &[Atom::Var(size)])] = divisor.terms().collect::<Vec<_>>()[..] else { return None };
        let (mut quotient, rest) = dividend.split_at(size);
        let mut multipliers = BTreeMap::<Vec<Atom>, Index>::new();
        for (coefficient, factors) in rest.terms() {
            let (fixed, varying): (Vec<Atom>, Vec<Atom>) =
                factors.iter().cloned().partition(|atom| is_fixed(&atom.clone().into()));
            let multiplier = multipliers.entry(varying).or_default();
            *multiplier = &*multiplier + Index::term(coefficient, &fixed);
        }
        let is_grouped = quotient.uses_counters() && &quotient * size + &rest == *dividend;
        if !is_grouped || multipliers.values().any(|multiplier| multiplier.as_constant().is_some()) {
            return None;
        }
        let mut needs = Cond::TRUE;
        for (varying, multiplier) in multipliers {
            quotient = quotient + self.fixed_quotient(&multiplier, divisor) * Index::term(1, &varying);
            needs = needs & self.parameters.derived(multiplier.modulo(divisor.at_least(1))).equals(0);
        }
        Some((quotient, needs))
    }

    /// A neighbour on a periodic grid, which is assumed to lie less than one period outside it.
    fn wrapped(&self, id: ValueId, position: &Index, period: &Index) -> Option<(Index, Cond)> {
        let function = self.region.function;
        let is_tested =
            function.values.iter().any(|user| matches!(user.def, Def::Compare { .. }) && user.operands.contains(&id));
        let has_period = period.vars().into_iter().all(|var| position.coefficient(var) == period.coefficient(var));
        let is_extent = period.vars().is_subset(&self.bounds) || function.shares_loops_with_a_team();
        let is_neighbour = position.is_affine() && period.is_affine() && position.terms().count() > 1;
        if is_tested || !is_neighbour || !(has_period || is_extent) {
            return None;
        }
        let less = |periods: i64| position - period * periods;
        let beyond = Index::select(less(2).is_ge(0) & has_period.into(), less(2), less(1));
        let needs = less(-1).is_gt(0) & less(2 + i64::from(has_period)).is_lt(0);
        Some((Index::select(less(1).is_lt(0), position.clone(), beyond), needs))
    }

    /// Turns `step × i ≤ n` into a bound on `i`, for a step that is assumed to be positive.
    pub(super) fn solved_for_counters(&mut self, cond: Cond, mut needs: Cond) -> (Cond, Cond) {
        let Cond::NonNegative(index) = &cond else { return (cond, needs) };
        let varying = Vec::from_iter(index.vars().into_iter().filter(|var| !matches!(var, Var::Param(_))));
        let (&[counter @ Var::Counter(_)], Forms::All) = (&varying[..], self.forms) else { return (cond, needs) };
        let Some(stride) = index.stride(counter).filter(|stride| stride.as_constant().is_none()) else {
            return (cond, needs);
        };
        let sign = stride.terms().last().map_or(1, |term| term.0.signum());
        needs = needs & (&stride * sign).is_ge(1);
        let reach = self.fixed_quotient(&index.with(counter, &0.into()), &(stride * sign));
        ((Index::from(counter) * sign + reach).is_ge(0), needs)
    }
}
