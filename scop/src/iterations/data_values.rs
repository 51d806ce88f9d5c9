//! Addresses that are affine but for one value that depends on data: a pivot's row, the best index, a column's number.

use super::affine::{Affine, Evaluator};
use super::assumptions::Assumptions;
use super::domains::Domains;
use crate::llvm::ir::{BlockId, Def, ValueId};
use crate::normalize::Forms;
use crate::reason::Result;
use polyopt_isl::Set;
use polyopt_model::{Atom, Binary, Index, Type, Var};
use std::collections::BTreeSet;

/// The steps that are followed from an address to its data, and the phis and choices of one search.
const MAX_STEPS: usize = 12;
const MAX_CHOICES: usize = 16;

/// An address in terms of a [`Var::data`].
pub struct ThroughData {
    pub address: Affine,
    pub value: ValueId,
}

/// The variable that stands for a value.
pub fn data_var(value: ValueId) -> Var {
    Var::data(value)
}

/// The inverse of [`data_var`].
pub fn data_value(var: Var) -> ValueId {
    match (var, Var::data(0)) {
        (Var::Counter(number), Var::Counter(first)) => number - first,
        _ => 0,
    }
}

impl Evaluator<'_> {
    /// The ways to see a pointer that is not affine. The last goes back furthest.
    pub fn through_data(&mut self, pointer: ValueId) -> Vec<ThroughData> {
        let mut chain = Vec::from_iter((self.forms == Forms::All).then_some(pointer));
        while let Some(next) =
            chain.last().and_then(|&last| self.unknown_operand(last)).filter(|_| chain.len() < MAX_STEPS)
        {
            chain.push(next);
        }
        let mut found = Vec::new();
        for value in chain {
            if matches!(self.at(value).scalar(), Some(Type::Int(8..))) {
                let address = self.supposing(value, Affine::exact(data_var(value)), pointer);
                let is_linear = |factors: &[Atom]| factors.iter().filter(|factor| factor.uses_counters()).count() <= 1;
                let is_plain = |index: &Index| {
                    index.terms().all(|term| is_linear(term.1))
                        && index.stride(data_var(value)).is_some_and(|stride| !stride.is_zero())
                };
                found.extend(
                    address.filter(|address| is_plain(&address.index)).map(|address| ThroughData { address, value }),
                );
            }
        }
        found
    }

    /// The one operand that keeps a value from being affine, if it would be otherwise.
    fn unknown_operand(&mut self, id: ValueId) -> Option<ValueId> {
        let (value, cfg) = (self.at(id), self.region.cfg);
        let (block, is_pointer) = (self.region.block_of(id)?, value.scalar() == Some(Type::Pointer));
        let operands = match value.def {
            Def::Offset { .. } | Def::Freeze | Def::Cast { name: "sext" | "zext", .. } => value.operands.clone(),
            Def::Binary { op: Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl, .. } => value.operands.clone(),
            Def::Load { .. } if is_pointer => value.operands.clone(),
            Def::Phi(_) if is_pointer => vec![value.incoming_from(cfg.preheader(cfg.loop_headed_by(block)?))?],
            _ => return None,
        };
        let unknown = Vec::from_iter(operands.into_iter().filter(|&operand| self.value(operand).is_none()));
        if let [only] = unknown[..] { Some(only) } else { None }
    }

    /// The values that the result of a search can have, as its [`data_var`]: it is chosen among affine ones.
    pub fn range_of(
        &mut self,
        value: ValueId,
        domains: &Domains,
        assumptions: &mut Assumptions,
    ) -> Result<Option<Set>> {
        let Some((leaves, depth)) = self.choices(value) else { return Ok(None) };
        let mut range = Set::none();
        for (leaf, block) in leaves {
            assumptions.require(&mut self.parameters, &domains[&block], &leaf.needs)?;
            let taken = domains[&block].given(&self.parameters.linearize(&leaf.index).equals(data_var(value)));
            range =
                range.or(&taken.exists(|var| matches!(var, Var::Counter(level) if level >= depth) && !var.is_data()));
        }
        Ok(Some(range.simplified()))
    }

    /// Each affine value that may be chosen, with the block where it is; and how many loops lie around all choices.
    fn choices(&mut self, value: ValueId) -> Option<(Vec<(Affine, BlockId)>, usize)> {
        let (region, mut leaves) = (self.region, Vec::new());
        let (mut pending, mut seen, mut depth) = (vec![value], BTreeSet::from([value]), usize::MAX);
        while let Some(id) = pending.pop() {
            let (choice, block) = (self.at(id), region.block_of(id).filter(|_| seen.len() <= MAX_CHOICES)?);
            let ways = match choice.def {
                Def::Phi(_) => Vec::from_iter(choice.incoming()),
                Def::Select => vec![(choice.operands[1], block), (choice.operands[2], block)],
                Def::Freeze | Def::Cast { name: "sext", .. } => vec![(choice.operands[0], block)],
                _ => return None,
            };
            let is_carried = choice.is_phi() && region.cfg.loop_headed_by(block).is_some();
            depth = depth.min(region.depth(block) - usize::from(is_carried));
            for (way, from) in ways.into_iter().filter(|way| region.function.values[way.0].def != Def::Undefined) {
                match self.value(way) {
                    Some(leaf) if self.parameters.linearize(&leaf.index).is_affine() => {
                        leaves.push((leaf.as_signed(self.at(way).bits()?), from))
                    }
                    Some(_) => return None,
                    None => pending.extend(seen.insert(way).then_some(way)),
                }
            }
        }
        Some((leaves, depth)).filter(|own| !own.0.is_empty())
    }
}
