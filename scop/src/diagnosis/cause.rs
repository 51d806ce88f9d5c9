//! What keeps a value from being affine in a nest's counters.

use super::spelling;
use crate::llvm::cfg::{Cfg, LoopId};
use crate::llvm::ir::{Def, Function, ValueId};
use polyopt_model::Binary;
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// This load's value changes as the nest runs.
    Data(ValueId),
    /// This phi takes a pointer that was read through it.
    List(ValueId),
    /// A phi, and its step.
    Step(ValueId, ValueId),
    /// This phi is no counter.
    Irregular(ValueId),
    Product,
    /// By this value.
    Division(ValueId),
    Bits,
    Real,
}

impl Cause {
    /// What is said of an expression that has it.
    pub fn predicate(self, function: &Function) -> String {
        let spelled = |id| spelling::value(function, id);
        match self {
            Cause::Data(load) => format!("depends on `{}`, which is read from memory", spelled(load)),
            Cause::List(phi) => format!("follows `{}` along a linked list", spelled(phi)),
            Cause::Step(phi, step) => {
                format!("depends on `{}`, whose step `{}` is not a constant", spelled(phi), spelled(step))
            }
            Cause::Irregular(phi) => format!("depends on `{}`, which does not change by a fixed step", spelled(phi)),
            Cause::Product => "multiplies counters".into(),
            Cause::Division(divisor) => format!("divides by `{}`, which is known only at run time", spelled(divisor)),
            Cause::Bits => "combines the bits of counters".into(),
            Cause::Real => "is computed in floating point".into(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Nest<'a> {
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub id: LoopId,
}

impl Nest<'_> {
    pub fn instructions(&self) -> impl Iterator<Item = ValueId> {
        self.cfg.loops[self.id].blocks.iter().flat_map(|&block| &self.function.blocks[block].instructions).copied()
    }

    /// The addresses of its stores.
    pub fn written(&self) -> impl Iterator<Item = ValueId> {
        let values = self.instructions().map(|id| &self.function.values[id]);
        values.filter(|value| matches!(value.def, Def::Store { .. })).map(|store| store.operands[1])
    }

    pub fn writes_array_of(&self, pointer: ValueId) -> bool {
        self.written().any(|own| self.function.root(own) == self.function.root(pointer))
    }

    /// A value and those in the nest that go into it, each after its operands. Addresses do not count.
    fn slice(&self, id: ValueId, enters_loads: bool) -> Vec<ValueId> {
        let (mut order, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), vec![(id, false)]);
        while let Some((id, is_ready)) = pending.pop() {
            let value = &self.function.values[id];
            if is_ready {
                order.push(id);
            } else if value.block.is_some_and(|block| self.cfg.contains(self.id, block)) && seen.insert(id) {
                pending.push((id, true));
                let operands = value.operands.iter().filter(|_| enters_loads || !matches!(value.def, Def::Load { .. }));
                pending.extend(operands.map(|&operand| (operand, false)));
            }
        }
        order
    }

    pub fn varies(&self, id: ValueId) -> bool {
        self.slice(id, true).into_iter().any(|own| self.function.values[own].is_phi())
    }

    pub fn cause(&self, id: ValueId) -> Option<Cause> {
        let causes = Vec::from_iter(self.slice(id, false).into_iter().filter_map(|own| self.own_cause(own)));
        // A list is data too, and steps are often understood.
        causes.into_iter().min_by_key(|cause| match cause {
            Cause::List(_) => 0,
            Cause::Data(_) => 1,
            Cause::Step(..) => 3,
            _ => 2,
        })
    }

    fn own_cause(&self, id: ValueId) -> Option<Cause> {
        let value = &self.function.values[id];
        let is_constant = |own: ValueId| self.function.values[own].constant().is_some();
        match (&value.def, &value.operands[..]) {
            (Def::Load { .. }, &[pointer]) => {
                (self.varies(pointer) || self.writes_array_of(pointer)).then_some(Cause::Data(id))
            }
            (Def::Phi(_), _) if value.bits().is_none() => Some(Cause::Real),
            (Def::Phi(_), _) => self.recurrence(id),
            _ if !self.varies(id) => None,
            (Def::Cast { name: "fptosi" | "fptoui", .. }, _) => Some(Cause::Real),
            (Def::Compare { .. }, &[a, _]) if self.function.values[a].bits().is_none() => Some(Cause::Real),
            (Def::Binary { op, .. }, &[a, b]) => match op {
                Binary::Mul if self.varies(a) && self.varies(b) => Some(Cause::Product),
                Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem if !is_constant(b) => {
                    Some(Cause::Division(b))
                }
                Binary::Shl if self.varies(b) => Some(Cause::Bits),
                Binary::LShr | Binary::AShr | Binary::And | Binary::Or if !is_constant(b) && value.bits() > Some(1) => {
                    Some(Cause::Bits)
                }
                Binary::Xor if value.bits() > Some(1) => Some(Cause::Bits),
                _ => None,
            },
            _ => None,
        }
    }

    fn recurrence(&self, phi: ValueId) -> Option<Cause> {
        let (function, value) = (self.function, &self.function.values[phi]);
        let id = self.cfg.loop_headed_by(value.block?)?;
        let latch = *self.cfg.loops[id].latches.first()?;
        let next = &function.values[function.without_casts(value.incoming_from(latch)?)];
        let is_old = |own: ValueId| function.without_casts(own) == phi;
        let step = match (&next.def, &next.operands[..]) {
            (Def::Load { .. }, &[pointer]) if is_old(function.root(pointer)) => return Some(Cause::List(phi)),
            (Def::Binary { op: Binary::Add | Binary::Sub, .. } | Def::Offset { .. }, &[old, step]) if is_old(old) => {
                step
            }
            (Def::Binary { op: Binary::Add, .. }, &[step, old]) if is_old(old) => step,
            (Def::Offset { .. }, &[old, ..]) if is_old(old) => return None,
            _ => return Some(Cause::Irregular(phi)),
        };
        match function.values[step].constant() {
            Some(_) => None,
            None if (Nest { id, ..*self }).varies(step) => Some(Cause::Irregular(phi)),
            None => Some(Cause::Step(phi, step)),
        }
    }
}
