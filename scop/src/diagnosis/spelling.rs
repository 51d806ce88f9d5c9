//! Values as the source may have written them.

use super::source_name;
use crate::llvm::ir::{Def, Function, ValueId};
use polyopt_model::{Binary, Type, relation};

/// Deeper parts of an expression are left out.
const MAX_DEPTH: usize = 6;
const OMITTED: &str = "…";

/// A C-like expression.
pub fn value(function: &Function, id: ValueId) -> String {
    Speller { function, depth: 0 }.value(id)
}

/// What a pointer points to, as in `a[i][j]`.
pub fn element(function: &Function, pointer: ValueId) -> String {
    Speller { function, depth: 0 }.element(pointer, false)
}

#[derive(Clone, Copy)]
struct Speller<'a> {
    function: &'a Function,
    depth: usize,
}

impl Speller<'_> {
    fn deeper(self) -> Self {
        Speller { depth: self.depth + 1, ..self }
    }

    fn value(self, id: ValueId) -> String {
        let id = self.function.without_casts(id);
        let (value, inner) = (&self.function.values[id], self.deeper());
        if let Some(variable) = self.function.variables.get(&id) {
            return variable.name.clone();
        }
        let is_bool = |own: ValueId, truth: bool| {
            value.bits() == Some(1) && self.function.values[own].constant().is_some_and(|bits| (bits != 0) == truth)
        };
        match (&value.def, &value.operands[..]) {
            (&Def::Constant(bits), _) => constant(bits, value.scalar()),
            _ if self.depth > MAX_DEPTH => OMITTED.into(),
            (Def::Binary { op, .. }, &[a, b]) => inner.infix(a, op.symbol(), b),
            (Def::Compare { predicate, .. }, &[a, b]) => {
                format!("{} {} {}", inner.value(a), relation(predicate).unwrap_or(predicate), inner.value(b))
            }
            (Def::Negate, &[a]) => format!("-{}", inner.operand(a)),
            (Def::Select, &[a, b, no]) if is_bool(no, false) => format!("{} && {}", inner.value(a), inner.value(b)),
            (Def::Select, &[a, yes, b]) if is_bool(yes, true) => format!("({} || {})", inner.value(a), inner.value(b)),
            (Def::Select, &[test, a, b]) => {
                format!("{} ? {} : {}", inner.value(test), inner.operand(a), inner.operand(b))
            }
            (Def::Load { .. }, &[pointer]) => inner.element(pointer, false),
            (Def::Offset { .. }, _) => format!("&{}", inner.element(id, false)),
            (Def::Call(call), arguments) => {
                let name = source_name(value.intrinsic().unwrap_or(&call.callee));
                format!("{name}({})", Vec::from_iter(arguments.iter().map(|&own| inner.value(own))).join(", "))
            }
            _ => self.function.name_of(id).unwrap_or(OMITTED.into()),
        }
    }

    fn infix(self, a: ValueId, operator: &str, b: ValueId) -> String {
        match self.function.values[b].constant() {
            Some(negative @ ..0) if operator == "+" => format!("{} - {}", self.operand(a), negative.unsigned_abs()),
            _ => format!("{} {operator} {}", self.operand(a), self.operand(b)),
        }
    }

    fn operand(self, id: ValueId) -> String {
        let (id, text) = (self.function.without_casts(id), self.value(id));
        let is_compound =
            matches!(self.function.values[id].def, Def::Binary { .. } | Def::Compare { .. } | Def::Select);
        if is_compound && !self.function.variables.contains_key(&id) { format!("({text})") } else { text }
    }

    /// A row's subscript has been multiplied by the row's length, if that is not a constant.
    fn element(self, pointer: ValueId, is_row: bool) -> String {
        if let Some(member) = self.member(pointer, 0) {
            return member;
        }
        let (function, value) = (self.function, &self.function.values[pointer]);
        let (base, constant, indices) = match (&value.def, &value.operands[..]) {
            (&Def::Offset { constant, .. }, [base, indices @ ..]) if !function.variables.contains_key(&pointer) => {
                (*base, constant, indices)
            }
            _ => (pointer, 0, &[][..]),
        };
        let variable = function.variables.get(&base);
        let is_part = base != pointer && variable.is_none() && matches!(function.values[base].def, Def::Offset { .. });
        let is_zero = |&index: &ValueId| function.values[index].constant() == Some(0);
        let indices = if indices.first().is_some_and(is_zero) { &indices[1..] } else { indices };
        let start = if is_part && self.depth <= MAX_DEPTH {
            self.deeper().element(base, !indices.is_empty())
        } else {
            self.operand(base)
        };
        let subscript = |&index: &ValueId| match (&function.values[index].def, &function.values[index].operands[..]) {
            (Def::Binary { op: Binary::Mul, .. }, &[row, _]) if is_row => format!("[{}]", self.value(row)),
            _ => format!("[{}]", self.value(index)),
        };
        let is_named = !indices.is_empty() || is_part || constant != 0 || variable.is_some_and(|own| own.is_address);
        if is_named { start + &String::from_iter(indices.iter().map(subscript)) } else { format!("*{start}") }
    }

    /// The one that lies `offset` bytes after a pointer, if that has a fixed place in a variable.
    fn member(self, pointer: ValueId, offset: i64) -> Option<String> {
        let value = &self.function.values[pointer];
        match (self.function.variables.get(&pointer), &value.def) {
            (Some(variable), _) => variable.member_at(offset),
            (None, Def::Offset { constant, scales }) => {
                let mut steps = scales.iter().zip(&value.operands[1..]);
                let moved = |sum: i64, (scale, &index): (&i64, &ValueId)| {
                    sum.checked_add(scale.checked_mul(self.function.values[index].constant()?)?)
                };
                self.member(value.operands[0], steps.try_fold(offset.checked_add(*constant)?, moved)?)
            }
            _ => None,
        }
    }
}

fn constant(bits: u64, ty: Option<Type>) -> String {
    match ty {
        Some(Type::Double) => format!("{:?}", f64::from_bits(bits)),
        Some(Type::Float) => format!("{:?}", f32::from_bits(bits as u32)),
        _ => (bits as i64).to_string(),
    }
}
