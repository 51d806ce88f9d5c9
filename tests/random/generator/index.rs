//! Integer expressions for loop bounds and subscripts. Each knows its range, and arrays are sized to fit.

use std::array;
use std::fmt::{self, Display};

/// The kernel's size parameters. The last one counts time steps and stays small.
pub const SIZE_NAMES: [&str; 4] = ["n", "m", "p", "steps"];
pub const STEPS: usize = 3;

pub type Sizes = [i64; SIZE_NAMES.len()];

/// A sum of sizes and a constant; it never shrinks when a size grows.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    factors: Sizes,
    constant: i64,
}

impl Extent {
    pub fn constant(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn plus(self, constant: i64) -> Self {
        Self { constant: self.constant + constant, ..self }
    }

    fn combine(self, other: Self, operation: fn(i64, i64) -> i64) -> Self {
        Self {
            factors: array::from_fn(|size| operation(self.factors[size], other.factors[size])),
            constant: operation(self.constant, other.constant),
        }
    }

    /// An extent that is at least as large as both.
    pub fn covering(self, other: Self) -> Self {
        self.combine(other, i64::max)
    }

    pub fn at(self, sizes: &Sizes) -> i64 {
        self.factors.iter().zip(sizes).map(|(factor, size)| factor * size).sum::<i64>() + self.constant
    }
}

impl Display for Extent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut terms = Vec::new();
        for (&factor, name) in self.factors.iter().zip(SIZE_NAMES) {
            match factor {
                0 => {}
                1 => terms.push(name.to_owned()),
                _ => terms.push(format!("{factor} * {name}")),
            }
        }
        if self.constant != 0 || terms.is_empty() {
            terms.push(self.constant.to_string());
        }
        formatter.write_str(&terms.join(" + "))
    }
}

/// An expression whose value lies in `least..=most`, with `least` at 0 or above. No part of it goes below
/// zero in an unsigned type, so operands of any integer types may be mixed.
#[derive(Clone)]
pub struct Index {
    pub text: String,
    pub least: i64,
    pub most: Extent,
    pub is_unsigned: bool,
}

impl Index {
    pub fn constant(value: i64) -> Self {
        Self { text: value.to_string(), least: value, most: Extent::constant(value), is_unsigned: false }
    }

    pub fn size(size: usize, is_unsigned: bool) -> Self {
        let most = Extent { factors: array::from_fn(|other| i64::from(other == size)), constant: 0 };
        Self { text: SIZE_NAMES[size].to_owned(), least: 0, most, is_unsigned }
    }

    /// The text as an operand of any operator.
    pub fn operand(&self) -> String {
        if self.text.contains(' ') { format!("({})", self.text) } else { self.text.clone() }
    }

    /// The text in a type that may go below zero.
    pub fn signed(&self) -> String {
        if self.is_unsigned { format!("(int){}", self.operand()) } else { self.text.clone() }
    }

    pub fn plus(&self, offset: i64) -> Self {
        assert!(self.least + offset >= 0, "{} + {offset} may be negative", self.text);
        let text = match offset {
            0 => self.text.clone(),
            1.. => format!("{} + {offset}", self.text),
            _ => format!("{} - {}", self.text, -offset),
        };
        Self { text, least: self.least + offset, most: self.most.plus(offset), ..*self }
    }

    fn joined(&self, other: &Self, text: String, least: i64, most: Extent) -> Self {
        Self { text, least, most, is_unsigned: self.is_unsigned || other.is_unsigned }
    }

    pub fn sum(&self, other: &Self) -> Self {
        let text = format!("{} + {}", self.text, other.operand());
        self.joined(other, text, self.least + other.least, self.most.combine(other.most, |a, b| a + b))
    }

    /// The caller knows that `smaller` is not above this.
    pub fn minus(&self, smaller: &Self) -> Self {
        self.joined(smaller, format!("{} - {}", self.text, smaller.operand()), 0, self.most.plus(-smaller.least))
    }

    pub fn doubled(&self) -> Self {
        Self { text: format!("2 * {}", self.operand()), ..self.sum(self) }
    }

    /// Runs from the top of the range down while this runs up.
    pub fn mirrored(&self) -> Self {
        let text = format!("(int)({}) - {}", self.most, self.operand());
        Self { text, least: 0, most: self.most.plus(-self.least), ..*self }
    }

    pub fn quotient(&self, divisor: i64) -> Self {
        Self { text: format!("{} / {divisor}", self.operand()), least: self.least / divisor, ..*self }
    }

    pub fn remainder(&self, divisor: i64) -> Self {
        Self { text: format!("{} % {divisor}", self.operand()), least: 0, most: Extent::constant(divisor - 1), ..*self }
    }

    /// Divides a number that may be negative, where C rounds towards zero and a polyhedron's floor does not.
    pub fn signed_division(&self, operator: char, divisor: i64) -> Self {
        let shift = 2 * divisor;
        let text = format!("({} - {shift}) {operator} {divisor} + {shift}", self.signed());
        Self { text, least: 0, most: self.most.covering(Extent::default()).plus(shift), is_unsigned: false }
    }

    pub fn lesser(&self, other: &Self) -> Self {
        let text = format!("({self} < {other} ? {self} : {other})");
        self.joined(other, text, self.least.min(other.least), self.most)
    }

    pub fn greater(&self, other: &Self) -> Self {
        let text = format!("({self} > {other} ? {self} : {other})");
        self.joined(other, text, self.least.max(other.least), self.most.covering(other.most))
    }
}

impl Display for Index {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
