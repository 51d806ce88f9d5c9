//! Between polyopt's conditions and isl's sets. Every variable is an isl parameter, known by its name.

use crate::raw::{Aff, BasicSet, DIV, PARAM, PwAff, RawSet, Space, Val, ctx};
use crate::{Error, Result};
use polyopt_model::{Atom, Cond, Index, Var};
use std::ffi::CString;

pub fn c_name(name: impl ToString) -> CString {
    CString::new(name.to_string()).unwrap_or_default()
}

pub fn var_named(name: &str) -> Result<Var> {
    let number = name.get(1..).and_then(|digits| digits.parse().ok());
    let kinds = [Var::Param, Var::Local, Var::Counter, Var::Later];
    let mut candidates = number.into_iter().flat_map(|number| kinds.map(|kind| kind(number)));
    candidates.find(|var| var.to_string() == name).ok_or_else(|| Error::Failed(format!("unknown variable `{name}`")))
}

fn val(value: i64) -> Val {
    Val::int(ctx(), value)
}

pub fn integer(value: &Val) -> Result<i64> {
    let fits = value.is_int()? && value.compare(i64::MAX) <= 0 && value.compare(i64::MIN) >= 0;
    if fits { Ok(value.numerator()) } else { Err(Error::Overflow) }
}

/// isl's general intersection normalises both sides first, which is costly, and drops empty pieces.
pub fn both(a: RawSet, b: RawSet) -> RawSet {
    let cannot_grow = a.piece_count() <= 1 || b.piece_count() <= 1;
    if cannot_grow { a.restrict(b) } else { a.intersect(b) }
}

pub fn to_isl(cond: &Cond) -> RawSet {
    let vars: Vec<Var> = cond.vars().into_iter().collect();
    let unnamed = Space::params(ctx(), vars.len() as u32);
    let space = vars.iter().zip(0..).fold(unnamed, |space, (var, at)| space.named(PARAM, at, &c_name(var)));
    Builder { vars, space }.set(cond)
}

struct Builder {
    vars: Vec<Var>,
    space: Space,
}

impl Builder {
    fn set(&self, cond: &Cond) -> RawSet {
        match cond {
            Cond::NonNegative(index) => self.value(index).non_negative(),
            Cond::Zero(index) => self.value(index).zero_set(),
            Cond::All(parts) => {
                parts.iter().fold(RawSet::universe(self.space.clone()), |all, part| both(all, self.set(part)))
            }
            Cond::Any(parts) => {
                parts.iter().fold(RawSet::empty(self.space.clone()), |any, part| any.union(self.set(part)))
            }
        }
    }

    fn value(&self, index: &Index) -> PwAff {
        let mut linear = Aff::zero(self.space.clone()).with_constant(val(index.constant_term()));
        for (var, position) in self.vars.iter().zip(0..) {
            if index.coefficient(*var) != 0 {
                linear = linear.with_coefficient(PARAM, position, val(index.coefficient(*var)));
            }
        }
        index.terms().fold(linear.piecewise(), |sum, (coefficient, factors)| {
            let factor = match factors {
                [] | [Atom::Var(_)] => return sum,
                [Atom::Div(a, b)] => self.value(a).divided(val(b.as_constant().unwrap_or(0))).floor(),
                [Atom::Min(a, b)] => self.value(a).smaller(self.value(b)),
                [Atom::Max(a, b)] => self.value(a).larger(self.value(b)),
                [Atom::Select(c, a, b)] => self.set(c).indicator().choose(self.value(a), self.value(b)),
                // A product is not affine. Dividing by zero poisons the set, as a variable divisor does above.
                _ => sum.clone().divided(val(0)),
            };
            sum.plus(factor.scaled(val(coefficient)))
        })
    }
}

/// The constraints of a basic set whose divisions are all known.
pub fn from_isl(set: &BasicSet) -> Result<Cond> {
    let constraints = set.constraints();
    let convert = |position| {
        let constraint = constraints.at(position as i32);
        let (value, _) = fraction(&constraint.aff())?;
        Ok(if constraint.is_equality()? { Cond::zero(value) } else { Cond::non_negative(value) })
    };
    Ok(Cond::all((0..constraints.count()?).map(convert).collect::<Result<Vec<_>>>()?))
}

/// The numerator and the denominator.
pub fn fraction(aff: &Aff) -> Result<(Index, i64)> {
    let denominator = aff.denominator();
    let whole = |value: Val| integer(&value.times(denominator.clone()));
    let mut numerator = Index::from(whole(aff.constant())?);
    for kind in [PARAM, DIV] {
        for position in 0..aff.count(kind)? {
            let coefficient = whole(aff.coefficient(kind, position as i32))?;
            if coefficient == 0 {
                continue;
            }
            let factor = if kind == PARAM {
                var_named(&aff.name(PARAM, position))?.into()
            } else {
                let (dividend, divisor) = fraction(&aff.division(position as i32))?;
                dividend.floor_div(divisor)
            };
            numerator = numerator + factor * coefficient;
        }
    }
    Ok((numerator, integer(&denominator)?))
}
