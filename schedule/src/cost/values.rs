//! The numbers that variables stand for at one point of some loops.

use polyopt_model::{Atom, Cond, Index, Var};

/// Loops that lie deeper share the last place.
pub const MAX_DEPTH: usize = 16;

/// What one iteration of each loop around a point adds to a value, outermost first.
pub type Slopes = [f32; MAX_DEPTH];

/// A variable that was never set is 0.
#[derive(Clone, Default)]
pub struct Values {
    numbers: Vec<i64>,
    slopes: Vec<Slopes>,
}

fn slot(var: Var) -> usize {
    match var {
        Var::Param(number) => 2 * number,
        Var::Counter(depth) | Var::Later(depth) => 2 * depth.min(MAX_DEPTH - 1) + 1,
        Var::Local(number) => 2 * (number + MAX_DEPTH) + 1,
    }
}

impl Values {
    pub fn set(&mut self, var: Var, number: i64) {
        self.numbers.resize(self.numbers.len().max(slot(var) + 1), 0);
        self.numbers[slot(var)] = number;
    }

    pub fn set_slopes(&mut self, var: Var, slopes: Slopes) {
        self.slopes.resize(self.slopes.len().max(slot(var) + 1), Slopes::default());
        self.slopes[slot(var)] = slopes;
    }

    pub fn of(&self, index: &Index) -> i64 {
        let term = |(coefficient, factors): (i64, &[Atom])| {
            factors.iter().fold(coefficient, |product, factor| product.wrapping_mul(self.factor(factor)))
        };
        index.terms().map(term).fold(0, i64::wrapping_add)
    }

    /// Without wrapping around.
    pub fn roughly(&self, index: &Index) -> f64 {
        let product = |factors: &[Atom]| factors.iter().map(|factor| self.factor(factor) as f64).product::<f64>();
        index.terms().map(|(coefficient, factors)| coefficient as f64 * product(factors)).sum()
    }

    fn factor(&self, factor: &Atom) -> i64 {
        match factor {
            Atom::Var(var) => self.numbers.get(slot(*var)).copied().unwrap_or(0),
            Atom::Div(a, b) => self.of(a).div_euclid(self.of(b).max(1)),
            Atom::Min(a, b) => self.of(a).min(self.of(b)),
            Atom::Max(a, b) => self.of(a).max(self.of(b)),
            Atom::Select(cond, a, b) => self.of(if self.holds(cond) { a } else { b }),
        }
    }

    pub fn holds(&self, cond: &Cond) -> bool {
        match cond {
            Cond::NonNegative(index) => self.of(index) >= 0,
            Cond::Zero(index) => self.of(index) == 0,
            Cond::All(parts) => parts.iter().all(|part| self.holds(part)),
            Cond::Any(parts) => parts.iter().any(|part| self.holds(part)),
        }
    }

    /// A quotient counts as growing evenly.
    pub fn slopes(&self, index: &Index) -> Slopes {
        let mut sum = Slopes::default();
        for (coefficient, factors) in index.terms() {
            for (position, factor) in factors.iter().enumerate() {
                let Some(slopes) = self.factor_slopes(factor) else { continue };
                let others = factors.iter().enumerate().filter(|other| other.0 != position);
                let scale = others.fold(coefficient as f32, |scale, other| scale * self.factor(other.1) as f32);
                sum.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += scale * slope);
            }
        }
        sum
    }

    fn factor_slopes(&self, factor: &Atom) -> Option<Slopes> {
        Some(match factor {
            Atom::Var(Var::Param(_)) => return None,
            Atom::Var(var) => *self.slopes.get(slot(*var))?,
            Atom::Div(a, b) => {
                let divisor = self.of(b).max(1) as f32;
                self.slopes(a).map(|slope| slope / divisor)
            }
            Atom::Min(a, b) => self.slopes(if self.of(a) <= self.of(b) { a } else { b }),
            Atom::Max(a, b) => self.slopes(if self.of(a) >= self.of(b) { a } else { b }),
            Atom::Select(cond, a, b) => self.slopes(if self.holds(cond) { a } else { b }),
        })
    }
}
