//! Integer expressions over parameters and loop counters, kept as polynomials in a normal form.

use crate::Cond;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Add, Mul, Neg, Sub};
use std::rc::Rc;

/// An integer that indices are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Var {
    /// A value that is fixed while a region runs.
    Param(usize),
    /// A variable that a plan or an analysis binds.
    Local(usize),
    /// A coordinate of a statement instance.
    Counter(usize),
    /// A coordinate of the second instance in a relation between two.
    Later(usize),
}

impl Var {
    /// Counters from this number on belong to no loop.
    const FIRST_DATA: usize = 32;

    /// Stands in a subscript for a value that depends on data. To isl it is one more counter of that access.
    pub fn data(number: usize) -> Var {
        Var::Counter(Var::FIRST_DATA + number)
    }

    /// Whether it is a [`Var::data`], of either instance in a relation.
    pub fn is_data(self) -> bool {
        matches!(self, Var::Counter(Var::FIRST_DATA..) | Var::Later(Var::FIRST_DATA..))
    }
    /// The same coordinate of the second instance in a relation.
    pub fn later(self) -> Var {
        match self {
            Var::Counter(depth) => Var::Later(depth),
            other => other,
        }
    }
}

/// A factor of a term.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Var(Var),
    /// Rounds down. The divisor is positive.
    Div(Rc<Index>, Rc<Index>),
    Min(Rc<Index>, Rc<Index>),
    Max(Rc<Index>, Rc<Index>),
    Select(Rc<Cond>, Rc<Index>, Rc<Index>),
}

/// A sum of terms, each a coefficient times sorted factors. Coefficients wrap as 64-bit integers do.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Index(BTreeMap<Vec<Atom>, i64>);

impl Index {
    /// A coefficient times a product.
    pub fn term(coefficient: i64, factors: &[Atom]) -> Index {
        let mut index = Index::default();
        index.add_term(factors.to_vec(), coefficient);
        index
    }

    fn add_term(&mut self, mut factors: Vec<Atom>, coefficient: i64) {
        factors.sort();
        let sum = self.0.remove(&factors).unwrap_or(0).wrapping_add(coefficient);
        if sum != 0 {
            self.0.insert(factors, sum);
        }
    }

    /// Each coefficient with its factors.
    pub fn terms(&self) -> impl Iterator<Item = (i64, &[Atom])> {
        self.0.iter().map(|(factors, &coefficient)| (coefficient, factors.as_slice()))
    }

    /// The sum of the terms whose factors pass `keep`.
    pub fn filter(&self, keep: impl Fn(&[Atom]) -> bool) -> Index {
        Index(self.0.iter().filter(|(factors, _)| keep(factors)).map(|(f, &c)| (f.clone(), c)).collect())
    }

    /// Two sums of positive terms, whose difference this is.
    pub fn sides(&self) -> (Index, Index) {
        let left = Index(self.0.iter().filter(|term| *term.1 > 0).map(|(f, &c)| (f.clone(), c)).collect());
        let right = &left - self;
        (left, right)
    }

    /// The term without factors.
    pub fn constant_term(&self) -> i64 {
        self.0.get(&[][..]).copied().unwrap_or(0)
    }

    /// Its value, if it has no variable.
    pub fn as_constant(&self) -> Option<i64> {
        self.0.keys().all(Vec::is_empty).then(|| self.constant_term())
    }

    /// By its normal form.
    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// The coefficient of the term that is `var` alone.
    pub fn coefficient(&self, var: Var) -> i64 {
        self.0.get(&[Atom::Var(var)][..]).copied().unwrap_or(0)
    }

    /// The coefficient of `var`, if that is its only use.
    pub fn slope(&self, var: Var) -> Option<i64> {
        let coefficient = self.coefficient(var);
        (coefficient != 0 && !(self - Index::from(var) * coefficient).uses(var)).then_some(coefficient)
    }

    /// What one step of `var` adds, if that does not depend on `var`.
    pub fn stride(&self, var: Var) -> Option<Index> {
        let step = self.with(var, &(Index::from(var) + 1)) - self;
        (!step.uses(var)).then_some(step)
    }

    /// What multiplies `var` and what is left, for an index that is linear in it.
    pub fn split_at(&self, var: Var) -> (Index, Index) {
        let rest = self.with(var, &0.into());
        (self.with(var, &1.into()) - &rest, rest)
    }

    /// `None` unless the divisor divides every coefficient.
    pub fn exact_div(&self, divisor: i64) -> Option<Index> {
        let divide = |(f, c): (&Vec<Atom>, &i64)| (c.checked_rem(divisor)? == 0).then(|| (f.clone(), c / divisor));
        self.0.iter().map(divide).collect::<Option<_>>().map(Index)
    }

    /// Division by a positive value, rounded down.
    pub fn floor_div(&self, divisor: impl Into<Index>) -> Index {
        let divisor: Index = divisor.into();
        let Some(constant) = divisor.as_constant().filter(|&d| d > 0) else {
            return Atom::Div(self.clone().into(), divisor.into()).into();
        };
        let (mut whole, mut rest) = (Index::default(), Index::default());
        for (coefficient, factors) in self.terms() {
            if factors.is_empty() {
                whole.add_term(vec![], coefficient.div_euclid(constant));
                rest.add_term(vec![], coefficient.rem_euclid(constant));
            } else if coefficient % constant == 0 {
                whole.add_term(factors.to_vec(), coefficient / constant);
            } else {
                rest.add_term(factors.to_vec(), coefficient);
            }
        }
        if rest.as_constant().is_some() { whole } else { whole + Atom::Div(rest.into(), divisor.into()) }
    }

    /// The quotient by a positive divisor, rounded up.
    pub fn ceil_div(&self, divisor: impl Into<Index>) -> Index {
        let divisor: Index = divisor.into();
        (self + &divisor - 1).floor_div(divisor)
    }

    /// The remainder of [`Index::floor_div`], which is never negative.
    pub fn modulo(&self, divisor: impl Into<Index>) -> Index {
        let divisor: Index = divisor.into();
        self - self.floor_div(&divisor) * divisor
    }

    /// The minimum of the two.
    pub fn at_most(&self, other: impl Into<Index>) -> Index {
        self.extreme(other.into(), true)
    }

    /// The maximum of the two.
    pub fn at_least(&self, other: impl Into<Index>) -> Index {
        self.extreme(other.into(), false)
    }

    fn extreme(&self, other: Index, smaller: bool) -> Index {
        match (self - &other).as_constant() {
            Some(difference) if (difference <= 0) == smaller => self.clone(),
            Some(_) => other,
            None if smaller => Atom::Min(self.clone().into(), other.into()).into(),
            None => Atom::Max(self.clone().into(), other.into()).into(),
        }
    }

    /// `cond ? then : otherwise`.
    pub fn select(cond: Cond, then: Index, otherwise: Index) -> Index {
        if cond.is_true() || then == otherwise {
            then
        } else if cond.is_false() {
            otherwise
        } else {
            // What both sides share stays outside, where pointers cancel and strides show.
            let shared = then.filter(|factors| then.0.get(factors) == otherwise.0.get(factors));
            let (then, otherwise) = (then - &shared, otherwise - &shared);
            let scale = gcd(then.content(), otherwise.content());
            let reduce = |side: Index| Rc::new(side.exact_div(scale).unwrap_or(side));
            shared + Index::term(scale, &[Atom::Select(cond.into(), reduce(then), reduce(otherwise))])
        }
    }

    /// The greatest common divisor of the coefficients.
    pub fn content(&self) -> i64 {
        self.0.values().fold(0, |divisor, &coefficient| gcd(divisor, coefficient))
    }

    /// Rebuilds the index from the inside out, with each factor passed through `change`.
    pub fn rewrite<E>(&self, change: &mut dyn FnMut(Index) -> Result<Index, E>) -> Result<Index, E> {
        let mut sum = Index::default();
        for (coefficient, factors) in self.terms() {
            let mut product = Index::from(coefficient);
            for factor in factors {
                let rebuilt = match factor {
                    Atom::Var(var) => (*var).into(),
                    Atom::Div(a, b) => a.rewrite(change)?.floor_div(b.rewrite(change)?),
                    Atom::Min(a, b) => a.rewrite(change)?.at_most(b.rewrite(change)?),
                    Atom::Max(a, b) => a.rewrite(change)?.at_least(b.rewrite(change)?),
                    Atom::Select(c, a, b) => Index::select((**c).clone(), a.rewrite(change)?, b.rewrite(change)?),
                };
                product = product * change(rebuilt)?;
            }
            sum = sum + product;
        }
        Ok(sum)
    }

    /// Replaces each variable for which `value` has an answer, all at once.
    pub fn substitute(&self, value: &dyn Fn(Var) -> Option<Index>) -> Index {
        let term = |(coefficient, factors): (i64, &[Atom])| {
            factors.iter().fold(Index::from(coefficient), |product, factor| product * factor.substitute(value))
        };
        self.terms().map(term).sum()
    }

    /// With a value for one variable.
    pub fn with(&self, var: Var, value: &Index) -> Index {
        self.substitute(&|v| (v == var).then(|| value.clone()))
    }

    /// The same function of the second instance in a relation.
    pub fn later(&self) -> Index {
        self.substitute(&|var| Some(var.later().into()))
    }

    /// Whether a variable in it passes the test.
    pub fn any_var(&self, test: &mut dyn FnMut(Var) -> bool) -> bool {
        self.0.keys().flatten().any(|atom| atom.any_var(test))
    }

    /// Whether the variable occurs in it.
    pub fn uses(&self, var: Var) -> bool {
        self.any_var(&mut |v| v == var)
    }

    /// Whether it can differ among a statement's instances.
    pub fn uses_counters(&self) -> bool {
        self.any_var(&mut |v| matches!(v, Var::Counter(_)))
    }

    /// All that occur in it.
    pub fn vars(&self) -> BTreeSet<Var> {
        let mut vars = BTreeSet::new();
        self.any_var(&mut |var| {
            vars.insert(var);
            false
        });
        vars
    }

    /// The [`Var::data`] in it, of which there is at most one.
    pub fn data_var(&self) -> Option<Var> {
        self.vars().last().copied().filter(|var| var.is_data())
    }

    /// Whether isl can represent it: no products of variables, and constant divisors.
    pub fn is_affine(&self) -> bool {
        self.0.keys().all(|factors| factors.len() <= 1 && factors.iter().all(Atom::is_affine))
    }

    /// The number of factors that are more than a variable. Each costs isl a variable of its own, or a case.
    pub fn divisions(&self) -> usize {
        self.0.keys().flatten().filter(|atom| !matches!(atom, Atom::Var(_))).count()
    }

    /// The number of terms and factors, nested ones included.
    pub fn size(&self) -> usize {
        self.0.len() + self.0.keys().flatten().map(Atom::size).sum::<usize>()
    }

    /// The condition `self >= other`.
    pub fn is_ge(&self, other: impl Into<Index>) -> Cond {
        Cond::non_negative(self - other)
    }

    /// The condition `self > other`.
    pub fn is_gt(&self, other: impl Into<Index>) -> Cond {
        Cond::non_negative(self - other - 1)
    }

    /// The condition `self <= other`.
    pub fn is_le(&self, other: impl Into<Index>) -> Cond {
        Cond::non_negative(other.into() - self)
    }

    /// The condition `self < other`.
    pub fn is_lt(&self, other: impl Into<Index>) -> Cond {
        Cond::non_negative(other.into() - self - 1)
    }

    /// The condition `self == other`.
    pub fn equals(&self, other: impl Into<Index>) -> Cond {
        Cond::zero(self - other)
    }

    /// Both ends are included.
    pub fn within(&self, first: impl Into<Index>, last: impl Into<Index>) -> Cond {
        self.is_ge(first) & self.is_le(last)
    }
}

/// The same functions of the second instance in a relation.
pub fn later(indices: &[Index]) -> Vec<Index> {
    indices.iter().map(Index::later).collect()
}

/// Positive unless both are zero.
pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.checked_abs().unwrap_or(1) } else { gcd(b, a.wrapping_rem(b)) }
}

impl Atom {
    fn substitute(&self, value: &dyn Fn(Var) -> Option<Index>) -> Index {
        match self {
            Atom::Var(var) => value(*var).unwrap_or_else(|| (*var).into()),
            Atom::Div(a, b) => a.substitute(value).floor_div(b.substitute(value)),
            Atom::Min(a, b) => a.substitute(value).at_most(b.substitute(value)),
            Atom::Max(a, b) => a.substitute(value).at_least(b.substitute(value)),
            Atom::Select(c, a, b) => Index::select(c.substitute(value), a.substitute(value), b.substitute(value)),
        }
    }

    /// Whether a variable in it passes the test.
    pub fn any_var(&self, test: &mut dyn FnMut(Var) -> bool) -> bool {
        match self {
            Atom::Var(var) => test(*var),
            Atom::Div(a, b) | Atom::Min(a, b) | Atom::Max(a, b) => a.any_var(test) || b.any_var(test),
            Atom::Select(c, a, b) => c.any_var(test) || a.any_var(test) || b.any_var(test),
        }
    }

    /// Whether it can differ among a statement's instances.
    pub fn uses_counters(&self) -> bool {
        self.any_var(&mut |v| matches!(v, Var::Counter(_)))
    }

    /// Whether isl can express it.
    pub fn is_affine(&self) -> bool {
        match self {
            Atom::Var(_) => true,
            Atom::Div(a, b) => a.is_affine() && b.as_constant().is_some(),
            Atom::Min(a, b) | Atom::Max(a, b) => a.is_affine() && b.is_affine(),
            Atom::Select(c, a, b) => c.is_affine() && a.is_affine() && b.is_affine(),
        }
    }

    fn size(&self) -> usize {
        match self {
            Atom::Var(_) => 1,
            Atom::Div(a, b) | Atom::Min(a, b) | Atom::Max(a, b) => a.size() + b.size(),
            Atom::Select(c, a, b) => c.size() + a.size() + b.size(),
        }
    }
}

impl From<i64> for Index {
    fn from(constant: i64) -> Index {
        Index::term(constant, &[])
    }
}

impl From<Atom> for Index {
    fn from(atom: Atom) -> Index {
        Index::term(1, &[atom])
    }
}

impl From<Var> for Index {
    fn from(var: Var) -> Index {
        Atom::Var(var).into()
    }
}

impl From<&Index> for Index {
    fn from(index: &Index) -> Index {
        index.clone()
    }
}

impl<T: Into<Index>> Add<T> for Index {
    type Output = Index;
    fn add(mut self, other: T) -> Index {
        for (factors, coefficient) in other.into().0 {
            self.add_term(factors, coefficient);
        }
        self
    }
}

impl<T: Into<Index>> Sub<T> for Index {
    type Output = Index;
    fn sub(self, other: T) -> Index {
        self.add(other.into().neg())
    }
}

impl<T: Into<Index>> Mul<T> for Index {
    type Output = Index;
    fn mul(self, other: T) -> Index {
        let other: Index = other.into();
        let mut product = Index::default();
        for (a, left) in self.terms() {
            for (b, right) in other.terms() {
                product.add_term([left, right].concat(), a.wrapping_mul(b));
            }
        }
        product
    }
}

impl Neg for Index {
    type Output = Index;
    fn neg(mut self) -> Index {
        self.0.values_mut().for_each(|coefficient| *coefficient = coefficient.wrapping_neg());
        self
    }
}

macro_rules! by_reference {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Into<Index>> $operator<T> for &Index {
            type Output = Index;
            fn $method(self, other: T) -> Index {
                self.clone().$method(other)
            }
        }
    )*};
}
by_reference!(Add add, Sub sub, Mul mul);

impl std::iter::Sum for Index {
    fn sum<I: Iterator<Item = Index>>(parts: I) -> Index {
        parts.fold(Index::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const I: Var = Var::Counter(0);
    const N: Var = Var::Param(0);

    #[test]
    fn equal_polynomials_are_equal_values() {
        let (i, n) = (Index::from(I), Index::from(N));
        assert_eq!((&i + 1) * &n - &n, &n * &i);
        assert_eq!((&i * &n + 3).stride(I), Some(n));
        assert_eq!((&i * &i).stride(I), None);
    }

    #[test]
    fn division_rounds_down_after_its_whole_part_is_split_off() {
        for (scale, shift, divisor, i) in [(3, -7, 4, -5), (8, -1, 4, 2), (-5, 9, 3, 7), (6, 0, 6, -1)] {
            let quotient = (Index::from(I) * scale + shift).floor_div(divisor).with(I, &i.into());
            assert_eq!(quotient.as_constant(), Some(i64::div_euclid(scale * i + shift, divisor)));
        }
    }
}
