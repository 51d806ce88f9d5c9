//! Expressions on array elements. Integers compute in unsigned types, so nothing overflows.

use std::fmt::{self, Display};

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Double,
    Float,
    Int,
    Unsigned,
    Long,
    UnsignedLong,
    Short,
    Byte,
}

impl Element {
    pub fn is_floating(self) -> bool {
        matches!(self, Self::Double | Self::Float)
    }

    fn of_arithmetic(self, other: Self) -> Self {
        let either = |element| self == element || other == element;
        if either(Self::Double) {
            Self::Double
        } else if either(Self::Float) {
            Self::Float
        } else if either(Self::Long) || either(Self::UnsignedLong) {
            Self::UnsignedLong
        } else {
            Self::Unsigned
        }
    }
}

impl Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Double => "double",
            Self::Float => "float",
            Self::Int => "int",
            Self::Unsigned => "unsigned",
            Self::Long => "long",
            Self::UnsignedLong => "unsigned long",
            Self::Short => "short",
            Self::Byte => "unsigned char",
        })
    }
}

/// The text is fit to be an operand of any binary operator.
#[derive(Clone)]
pub struct Value {
    pub text: String,
    pub element: Element,
}

impl Value {
    pub fn new(text: impl Into<String>, element: Element) -> Self {
        Self { text: text.into(), element }
    }

    /// That many hundredths in a floating type. An integer is made odd, so that products keep their low bits.
    pub fn percent(percent: i64, element: Element) -> Self {
        let fraction = percent as f64 / 100.0;
        match element {
            Element::Double => Self::new(format!("{fraction:?}"), element),
            Element::Float => Self::new(format!("{fraction:?}f"), element),
            _ => Self::new(format!("{}u", percent | 1), Element::Unsigned),
        }
    }

    pub fn cast(&self, element: Element) -> Self {
        assert!(element.is_floating() || !self.element.is_floating(), "{self} may not fit {element}");
        if self.element == element { self.clone() } else { Self::new(format!("({element}){self}"), element) }
    }

    pub fn apply(&self, operator: char, other: &Self) -> Self {
        let element = self.element.of_arithmetic(other.element);
        let (left, right) = (self.cast(element), other.cast(element));
        if operator == '/' && !element.is_floating() {
            return Self::new(format!("({left} / ({right} % 4u + 1u))"), element);
        }
        Self::new(format!("({left} {operator} {right})"), element)
    }

    pub fn select(condition: &str, chosen: &Self, other: &Self) -> Self {
        Self::new(format!("({condition} ? {chosen} : {})", other.cast(chosen.element)), chosen.element)
    }

    /// The minimum for `<`, the maximum for `>`.
    pub fn extreme(&self, comparison: char, other: &Self) -> Self {
        let other = other.cast(self.element);
        Self::select(&format!("{self} {comparison} {other}"), self, &other)
    }

    /// Calls `sqrt` or `fabs`; an integer is shifted instead.
    pub fn call(&self, function: &str) -> Self {
        match self.element {
            Element::Double => Self::new(format!("{function}({self})"), self.element),
            Element::Float => Self::new(format!("{function}f({self})"), self.element),
            _ => Self::new(format!("({})({self} >> 1)", self.element), self.element),
        }
    }

    /// A small number made of so many bytes from this element on.
    pub fn reinterpreted(&self, bytes: usize) -> Self {
        Self::new(format!("(unsigned)(*(bytes{bytes} *)&{self} % 61)"), Element::Unsigned)
    }

    pub fn root_of_magnitude(&self) -> Self {
        self.call("fabs").call("sqrt")
    }
}

impl Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
