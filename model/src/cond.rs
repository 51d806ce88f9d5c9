//! Conditions on indices.

use crate::{Index, Var};
use std::collections::BTreeSet;
use std::ops::{BitAnd, BitOr, Not};

/// Comparisons of indices with zero, joined by "and" and "or".
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cond {
    NonNegative(Index),
    Zero(Index),
    All(Vec<Cond>),
    Any(Vec<Cond>),
}

impl Cond {
    /// The empty conjunction.
    pub const TRUE: Cond = Cond::All(Vec::new());
    /// The empty disjunction.
    pub const FALSE: Cond = Cond::Any(Vec::new());

    /// `index >= 0`, simplified.
    pub fn non_negative(index: Index) -> Cond {
        index.as_constant().map_or(Cond::NonNegative(index), |value| (value >= 0).into())
    }

    /// `index == 0`, simplified.
    pub fn zero(index: Index) -> Cond {
        index.as_constant().map_or(Cond::Zero(index), |value| (value == 0).into())
    }

    /// The conjunction, simplified.
    pub fn all(parts: impl IntoIterator<Item = Cond>) -> Cond {
        Cond::join(parts, true)
    }

    /// The disjunction, simplified.
    pub fn any(parts: impl IntoIterator<Item = Cond>) -> Cond {
        Cond::join(parts, false)
    }

    fn join(parts: impl IntoIterator<Item = Cond>, all: bool) -> Cond {
        let mut flat: Vec<Cond> = Vec::new();
        for part in parts {
            let members = match part {
                Cond::All(members) if all => members,
                Cond::Any(members) if !all => members,
                other if other == Cond::from(!all) => return other,
                other => vec![other],
            };
            for member in members {
                if !flat.contains(&member) {
                    flat.push(member);
                }
            }
        }
        match flat.len() {
            1 => flat.remove(0),
            _ if all => Cond::All(flat),
            _ => Cond::Any(flat),
        }
    }

    /// By its form alone.
    pub fn is_true(&self) -> bool {
        *self == Cond::TRUE
    }

    /// By its form alone.
    pub fn is_false(&self) -> bool {
        *self == Cond::FALSE
    }

    /// The conditions that must all hold.
    pub fn conjuncts(&self) -> &[Cond] {
        match self {
            Cond::All(parts) => parts,
            other => std::slice::from_ref(other),
        }
    }

    /// With each compared index changed.
    pub fn map(&self, change: &mut dyn FnMut(&Index) -> Index) -> Cond {
        match self {
            Cond::NonNegative(index) => Cond::non_negative(change(index)),
            Cond::Zero(index) => Cond::zero(change(index)),
            Cond::All(parts) => Cond::all(parts.iter().map(|part| part.map(change))),
            Cond::Any(parts) => Cond::any(parts.iter().map(|part| part.map(change))),
        }
    }

    /// With a value for each variable that is given one.
    pub fn substitute(&self, value: &dyn Fn(Var) -> Option<Index>) -> Cond {
        self.map(&mut |index| index.substitute(value))
    }

    /// With a value for one variable.
    pub fn with(&self, var: Var, value: &Index) -> Cond {
        self.map(&mut |index| index.with(var, value))
    }

    /// Whether a compared index passes the test.
    pub fn any_index(&self, test: &mut dyn FnMut(&Index) -> bool) -> bool {
        match self {
            Cond::NonNegative(index) | Cond::Zero(index) => test(index),
            Cond::All(parts) | Cond::Any(parts) => parts.iter().any(|part| part.any_index(test)),
        }
    }

    /// Whether a variable in it passes the test.
    pub fn any_var(&self, test: &mut dyn FnMut(Var) -> bool) -> bool {
        self.any_index(&mut |index| index.any_var(test))
    }

    /// Whether the variable occurs in it.
    pub fn uses(&self, var: Var) -> bool {
        self.any_var(&mut |v| v == var)
    }

    /// All that occur in it.
    pub fn vars(&self) -> BTreeSet<Var> {
        let mut vars = BTreeSet::new();
        self.any_index(&mut |index| {
            vars.extend(index.vars());
            false
        });
        vars
    }

    /// Whether isl can express it.
    pub fn is_affine(&self) -> bool {
        !self.any_index(&mut |index| !index.is_affine())
    }

    /// How many floor divisions it has.
    pub fn divisions(&self) -> usize {
        let mut count = 0;
        self.any_index(&mut |index| {
            count += index.divisions();
            false
        });
        count
    }

    /// A measure of its length, for budgets.
    pub fn size(&self) -> usize {
        match self {
            Cond::NonNegative(index) | Cond::Zero(index) => index.size(),
            Cond::All(parts) | Cond::Any(parts) => 1 + parts.iter().map(Cond::size).sum::<usize>(),
        }
    }

    /// `first` comes before `second` in dictionary order, judged on the positions that both have.
    pub fn precedes(first: &[Index], second: &[Index]) -> Cond {
        let mut tied = Cond::TRUE;
        let mut ways = Vec::new();
        for (a, b) in first.iter().zip(second) {
            ways.push(tied.clone() & a.is_lt(b));
            tied = tied & a.equals(b);
        }
        Cond::any(ways)
    }

    /// That two vectors agree in each place.
    pub fn all_equal(first: &[Index], second: &[Index]) -> Cond {
        Cond::all(first.iter().zip(second).map(|(a, b)| a.equals(b)))
    }
}

impl From<bool> for Cond {
    fn from(value: bool) -> Cond {
        if value { Cond::TRUE } else { Cond::FALSE }
    }
}

impl BitAnd for Cond {
    type Output = Cond;
    fn bitand(self, other: Cond) -> Cond {
        Cond::all([self, other])
    }
}

impl BitOr for Cond {
    type Output = Cond;
    fn bitor(self, other: Cond) -> Cond {
        Cond::any([self, other])
    }
}

impl Not for Cond {
    type Output = Cond;
    fn not(self) -> Cond {
        match self {
            Cond::NonNegative(index) => index.is_lt(0),
            Cond::Zero(index) => index.is_lt(0) | index.is_gt(0),
            Cond::All(parts) => Cond::any(parts.into_iter().map(Not::not)),
            Cond::Any(parts) => Cond::all(parts.into_iter().map(Not::not)),
        }
    }
}
