//! Integer and pointer values as polynomials in loop counters and parameters.
//!
//! A polynomial is exact modulo 2 to the value's width. Where a value is extended, compared or divided, the
//! polynomial must also lie in the type's range. Unless flags promise that, it becomes a *need*: a condition
//! that must hold wherever the result is used, and that ends up in the guard.

use super::assumptions::limited;
use super::data_loops::DataLoops;
use super::descriptors::Usual;
use super::parameters::{Parameters, Read};
use super::steps::Steps;
use super::tables::Tables;
use crate::llvm::cfg::LoopId;
use crate::llvm::ir::{BlockId, Def, Value, ValueId};
use crate::normalize::Forms;
use crate::regions::region::Region;
use polyopt_isl::Set;
use polyopt_model::{Binary, Cond, Index, Type, Var};
use std::collections::{BTreeSet, HashMap};

const MAX_SIZE: usize = 200;
const MAX_NESTING: usize = 400;

#[derive(Clone, Debug)]
pub struct Affine {
    pub index: Index,
    /// The polynomial is the value read as signed.
    signed: bool,
    unsigned: bool,
    pub needs: Cond,
}

pub struct Evaluator<'a> {
    pub region: &'a Region<'a>,
    pub parameters: Parameters,
    known: HashMap<ValueId, Option<Affine>>,
    pub(crate) nesting: usize,
    pub forms: Forms,
    pub tables: Tables,
    pub data_loops: DataLoops,
    pub(super) steps: Steps,
    pub(super) usual: Usual,
    /// The parameters that the loops' ends depend on.
    pub(super) bounds: BTreeSet<Var>,
}

impl Affine {
    pub(super) fn exact(index: impl Into<Index>) -> Affine {
        let index: Index = index.into();
        Affine { unsigned: index.as_constant().is_some_and(|c| c >= 0), index, signed: true, needs: Cond::TRUE }
    }

    pub(super) fn with(&self, index: Index, signed: bool, unsigned: bool) -> Affine {
        Affine { index, signed, unsigned, needs: self.needs.clone() }
    }

    pub(super) fn needing(mut self, needs: &Cond) -> Affine {
        self.needs = self.needs & needs.clone();
        self
    }

    fn substitute(&self, var: Var, value: &Index) -> Affine {
        Affine { index: self.index.with(var, value), needs: self.needs.with(var, value), ..*self }
    }

    /// Whether it can be compared without overflow in 64 bits.
    pub fn is_moderate(&self) -> bool {
        self.index.terms().all(|(coefficient, factors)| {
            coefficient.unsigned_abs() < if factors.is_empty() { 1 << 60 } else { 1 << 24 }
        })
    }

    pub fn is_signed(&self) -> bool {
        self.signed
    }

    pub fn is_unsigned(&self) -> bool {
        self.unsigned
    }

    pub fn as_signed(&self, bits: u32) -> Affine {
        let needs = if self.signed { Cond::TRUE } else { fits(&self.index, bits - 1, true) };
        self.with(self.index.clone(), true, self.unsigned).needing(&needs)
    }

    pub fn as_unsigned(&self, bits: u32) -> Affine {
        // Narrow values wrap on purpose; wide ones are assumed not to.
        let wraps = bits < 8 || (bits < 32 && !self.index.uses_counters());
        match (self.unsigned, self.signed) {
            (true, _) => self.clone(),
            _ if wraps => self.with(self.index.modulo(1 << bits), false, true),
            (_, true) => self.with(self.index.clone(), true, true).needing(&self.index.is_ge(0)),
            _ => self.with(self.index.clone(), false, true).needing(&fits(&self.index, bits, false)),
        }
    }
}

/// That the magnitude is below 2 to the `bits`.
pub fn fits(index: &Index, bits: u32, may_be_negative: bool) -> Cond {
    // Counters and parameters are limited, so small multiples of them are far from 64-bit limits.
    let is_small = bits > 62 && index.is_affine() && index.terms().all(|(c, _)| c.unsigned_abs() < 1 << 20);
    let limit = 1i64 << bits.min(62);
    let (above, below) = if is_small {
        (Cond::TRUE, Cond::all(index.vars().into_iter().filter(|var| matches!(var, Var::Param(_))).map(limited)))
    } else {
        (index.is_ge(-limit), index.is_lt(limit))
    };
    below & if may_be_negative { above } else { index.is_ge(0) }
}

impl<'a> Evaluator<'a> {
    pub fn new(region: &'a Region<'a>, forms: Forms) -> Evaluator<'a> {
        let (parameters, known, tables, data_loops, steps, usual, bounds) = Default::default();
        let mut values =
            Evaluator { region, parameters, known, nesting: 0, forms, tables, data_loops, steps, usual, bounds };
        if forms == Forms::All {
            values.find_tables();
            values.find_descriptors();
            values.find_steps();
            values.find_data_loops();
        }
        values
    }

    /// Drops all values, for when more is known of the region.
    pub(super) fn start_afresh(&mut self) {
        self.known.clear();
    }

    /// A value, if another that is not affine had this one. All that rests on that is then forgotten.
    pub(super) fn supposing(&mut self, other: ValueId, stand_in: Affine, value: ValueId) -> Option<Affine> {
        let knowledge = self.known.clone();
        self.known.retain(|_, known| known.is_some());
        self.known.insert(other, Some(stand_in));
        let affine = self.value(value);
        self.known = knowledge;
        affine
    }

    pub fn at(&self, value: ValueId) -> &'a Value {
        &self.region.function.values[value]
    }

    pub fn value(&mut self, id: ValueId) -> Option<Affine> {
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        let ty = self.at(id).scalar().filter(|ty| !ty.is_floating())?;
        let inside = self.region.block_of(id);
        self.nesting += 1;
        let seen_through = (self.nesting < MAX_NESTING && (inside.is_some() || self.is_transparent(id)))
            .then(|| self.evaluate(id, inside))
            .flatten()
            .map(|affine| self.steps.applied_to(affine))
            .filter(|affine| affine.index.size() + affine.needs.size() <= MAX_SIZE)
            // Rows lie anywhere, so the distance between two is no multiple of a pitch.
            .filter(|affine| {
                let is_address = ty == Type::Pointer || matches!(self.at(id).def, Def::Cast { name: "ptrtoint", .. });
                is_address || !self.parameters.has_pitch(&affine.index)
            });
        self.nesting -= 1;
        let affine = match seen_through {
            _ if inside.is_some() => seen_through,
            Some(affine) if self.parameters.has_pointer(&affine.index) == (ty == Type::Pointer) => Some(affine),
            _ => Some(Affine::exact(Var::Param(self.parameters.argument(self.region.function, id, ty)))),
        };
        let affine = affine.map(|affine| self.usual.applied_to(affine));
        self.known.insert(id, affine.clone());
        affine
    }

    /// Whether a value from before the region is related to others in a way that is worth knowing.
    fn is_transparent(&self, id: ValueId) -> bool {
        let value = self.at(id);
        match value.def {
            Def::Constant(_) | Def::Offset { .. } => true,
            // Addresses are too large for parameters, and only their distance is not.
            Def::Binary { .. } if self.forms == Forms::All => !value
                .operands
                .iter()
                .any(|&operand| matches!(self.at(operand).def, Def::Cast { name: "ptrtoint", .. })),
            Def::Binary { .. } => true,
            Def::Cast { name, .. } => name != "ptrtoint" && self.at(value.operands[0]).bits() >= Some(32),
            _ => false,
        }
    }

    fn evaluate(&mut self, id: ValueId, block: Option<BlockId>) -> Option<Affine> {
        let value = self.at(id);
        let operands = &value.operands;
        match &value.def {
            Def::Constant(bits) => Some(Affine::exact(*bits as i64)),
            Def::Freeze => self.value(operands[0]),
            Def::Binary { .. } | Def::Compare { .. } if value.bits() == Some(1) => {
                let (cond, needs) = self.condition(id)?;
                Some(Affine::exact(Index::select(cond, (-1).into(), 0.into())).needing(&needs))
            }
            Def::Binary { .. } => self.binary(value).or_else(|| block.and_then(|_| self.divided_by_a_size(id))),
            Def::Cast { name, non_negative } => self.cast(value, name, *non_negative),
            Def::Offset { constant, scales } => {
                let mut address = self.value(operands[0])?;
                address.index = address.index + *constant;
                for (&operand, &scale) in operands[1..].iter().zip(scales) {
                    let (step, bits) = (self.value(operand)?, self.at(operand).bits()?);
                    let step = if bits < 64 { step.as_signed(bits) } else { step };
                    address = address.with(&address.index + step.index * scale, true, false).needing(&step.needs);
                }
                Some(address)
            }
            Def::Select => {
                let (cond, needs) = self.condition(operands[0])?;
                Some(choose(cond, self.value(operands[1])?, self.value(operands[2])?).needing(&needs))
            }
            Def::Phi(_) => match self.region.cfg.loop_headed_by(block?) {
                Some(looped) if self.data_loops.endless.contains(&looped) => None,
                Some(looped) => self.induction(id, looped),
                None => self.merge(value, block?),
            },
            Def::Load { .. } => self.table_entry(id).or_else(|| self.invariant_load(id, block?)),
            Def::Call(_) => self.intrinsic(value),
            _ => None,
        }
    }

    fn binary(&mut self, value: &Value) -> Option<Affine> {
        let Def::Binary { op, no_signed_wrap, no_unsigned_wrap, disjoint } = value.def else { return None };
        let (mut a, mut b, bits) = (self.value(value.operands[0])?, self.value(value.operands[1])?, value.bits()?);
        if matches!(op, Binary::And | Binary::Or | Binary::Xor) && a.index.as_constant().is_some() {
            std::mem::swap(&mut a, &mut b);
        }
        let a = a.needing(&b.needs);
        let (signed, unsigned) = (a.signed && b.signed, a.unsigned && b.unsigned);
        let arithmetic = |index| a.with(index, signed && no_signed_wrap, unsigned && no_unsigned_wrap);
        let constant = b.index.as_constant();
        let power = constant.filter(|shift| (0..i64::from(bits.min(63))).contains(shift)).map(|shift| 1i64 << shift);
        let positive = constant.filter(|&divisor| divisor > 0);
        // The low bits of `a` that no variable can reach.
        let fixed_low = 1i64 << (&a.index - a.index.constant_term()).content().trailing_zeros().min(62);
        let low = a.index.constant_term() & (fixed_low - 1);
        Some(match op {
            Binary::Add => arithmetic(&a.index + &b.index),
            Binary::Sub if self.forms == Forms::All && self.parameters.has_pointer(&b.index) => {
                a.with(self.parameters.with_distance(&(&a.index - &b.index)), true, false)
            }
            Binary::Sub => arithmetic(&a.index - &b.index),
            Binary::Mul => arithmetic(&a.index * &b.index),
            Binary::Shl => arithmetic(&a.index * power?),
            Binary::Or if disjoint => a.with(&a.index + &b.index, signed, unsigned),
            Binary::Or if (0..fixed_low).contains(&constant?) => {
                a.with(&a.index - low + (low | constant?), signed, unsigned)
            }
            Binary::Xor if (0..fixed_low).contains(&constant?) => {
                a.with(&a.index - low + (low ^ constant?), signed, unsigned)
            }
            Binary::Xor if (0..fixed_low).contains(&!constant?) => {
                a.with(-(&a.index - low + (low ^ !constant?)) - 1, a.signed, false)
            }
            Binary::And => masked(&a, constant?, bits)?,
            Binary::AShr => {
                let a = a.as_signed(bits);
                a.with(a.index.floor_div(power?), true, false)
            }
            Binary::LShr | Binary::UDiv | Binary::URem => {
                let (a, divisor) = (a.as_unsigned(bits), if op == Binary::LShr { power? } else { positive? });
                let index = if op == Binary::URem { a.index.modulo(divisor) } else { a.index.floor_div(divisor) };
                a.with(index, divisor > 1, true)
            }
            Binary::SDiv | Binary::SRem => {
                let (a, divisor) = (a.as_signed(bits), constant.filter(|&d| d != 0 && d != i64::MIN)?);
                let towards_zero = |n: &Index, d: i64| Index::select(n.is_ge(0), n.floor_div(d), n.ceil_div(d));
                let quotient = towards_zero(&a.index, divisor.abs()) * divisor.signum();
                a.with(if op == Binary::SDiv { quotient } else { &a.index - quotient * divisor }, true, false)
            }
            _ => return None,
        })
    }

    fn cast(&mut self, value: &Value, name: &str, non_negative: bool) -> Option<Affine> {
        let (from, bits) = (self.value(value.operands[0])?, self.at(value.operands[0]).bits()?);
        Some(match name {
            "trunc" => from.with(from.index.clone(), false, false),
            "ptrtoint" if value.bits() == Some(64) => from,
            "sext" => Affine { unsigned: from.signed && from.unsigned, ..from.as_signed(bits) },
            "zext" if non_negative && from.signed => Affine { unsigned: true, ..from },
            "zext" if bits == 1 && from.signed => from.with(-from.index.clone(), true, true),
            "zext" => {
                let mut wide = Affine { signed: true, ..from.as_unsigned(bits) };
                // A size that is reduced modulo a narrow type is simpler as a size of its own.
                if wide.index != from.index
                    && !wide.index.any_var(&mut |var| !matches!(var, Var::Param(_)))
                    && bits >= 8
                {
                    wide.index = self.parameters.derived(wide.index);
                }
                wide
            }
            _ => return None,
        })
    }

    fn intrinsic(&mut self, value: &Value) -> Option<Affine> {
        let (name, bits) = (value.intrinsic()?.rsplit_once('.')?.0, value.bits()?);
        let signed = matches!(name, "smin" | "smax" | "abs");
        let mut operand = |n: usize| {
            let affine = self.value(*value.operands.get(n)?).filter(Affine::is_moderate)?;
            Some(if signed { affine.as_signed(bits) } else { affine.as_unsigned(bits) })
        };
        let (a, b) = (operand(0)?, operand(1)?);
        // What is left of a slice, cut to the length of a chunk. The last chunk is assumed to be whole too.
        let mut chunks = [(&a, &b), (&b, &a)].into_iter().filter(|_| name == "umin" && self.forms == Forms::All);
        if let Some((rest, chunk)) = chunks.find(|(rest, chunk)| shrinks_by(&rest.index, &chunk.index)) {
            return Some(chunk.clone().needing(&rest.needs).needing(&rest.index.is_ge(&chunk.index)));
        }
        let index = match name {
            "smin" | "umin" => a.index.at_most(&b.index),
            "smax" | "umax" => a.index.at_least(&b.index),
            "usub.sat" => (&a.index - &b.index).at_least(0),
            "abs" => return Some(a.with(a.index.at_least(-a.index.clone()), false, true)),
            _ => return None,
        };
        Some(a.with(index, a.signed && b.signed, a.unsigned && b.unsigned).needing(&b.needs))
    }

    /// A phi that changes by a fixed step, or that trails another such value by one iteration.
    fn induction(&mut self, id: ValueId, looped: LoopId) -> Option<Affine> {
        let (phi, cfg, counter) = (self.at(id), self.region.cfg, self.region.counter(looped));
        let first = self.value(phi.incoming_from(cfg.preheader(looped))?)?;
        // Evaluate the next value in terms of the current one, and forget all that rests on that stand-in.
        let current = Var::Local(id);
        let outer_knowledge = self.known.clone();
        self.known.insert(id, Some(Affine { index: current.into(), needs: Cond::TRUE, ..first }));
        let next = phi.incoming_from(cfg.loops[looped].latches[0]).and_then(|next| self.value(next));
        let next = next.map(|next| self.if_it_continues(next, looped));
        self.known = outer_knowledge;
        let next = next?;

        let step = &next.index - current;
        let varies = |var| var == counter || matches!(var, Var::Local(phi) if self.at(phi).block == self.at(id).block);
        let earlier = Index::from(counter) - 1;
        let index = if !step.any_var(&mut |var| varies(var)) {
            &first.index + step * counter
        } else if !next.index.uses(current) && next.index.with(counter, &(-1).into()) == first.index {
            next.index.with(counter, &earlier)
        } else {
            return None;
        };
        let step_needs = next.needs.with(current, &index).with(counter, &earlier) | Index::from(counter).is_le(0);
        let needs = first.needs & step_needs;
        Some(Affine { index, signed: first.signed && next.signed, unsigned: first.unsigned && next.unsigned, needs })
    }

    /// A counter may stand still in its last iteration, as in `i > 0 && i--`.
    fn if_it_continues(&mut self, next: Affine, looped: LoopId) -> Affine {
        let is_choice = self.forms == Forms::All && next.index.divisions() > 0 && next.index.is_affine();
        let continues = is_choice.then(|| self.continues(looped)).flatten();
        let simpler = continues.and_then(|continues| Set::new(&continues).simplify(&next.index).ok());
        Affine { index: simpler.unwrap_or(next.index), ..next }
    }

    /// A phi after a loop or after a branch.
    fn merge(&mut self, phi: &Value, block: BlockId) -> Option<Affine> {
        let mut merged: Option<Affine> = None;
        for (incoming, from) in phi
            .incoming()
            .filter(|&(value, _)| self.region.function.values[value].def != Def::Undefined)
            .collect::<Vec<_>>()
        {
            let mut affine = self.value(incoming)?;
            if let Some(left) = self.region.cfg.loop_of[from].filter(|&id| !self.region.cfg.contains(id, block)) {
                let counter = self.region.counter(left);
                if affine.index.uses(counter) || affine.needs.uses(counter) {
                    affine = affine.substitute(counter, &self.last_iteration(left)?);
                }
                if merged.as_ref().is_some_and(|other| other.index != affine.index) {
                    return None;
                }
            }
            merged = Some(match merged {
                None => affine,
                Some(other) if other.index == affine.index => choose(Cond::TRUE, affine, other),
                Some(other) => {
                    let taken = self.path_by_edge(self.region.parent(block), from, block)?;
                    choose(taken.exact()?, affine, other)
                }
            });
        }
        merged
    }

    /// The counter's value when the loop is left, if one comparison decides that.
    fn last_iteration(&mut self, looped: LoopId) -> Option<Index> {
        let counter = self.region.counter(looped);
        let (index, exactly) = match !self.continues(looped).filter(|_| !self.data_loops.contains(looped))? {
            Cond::Zero(index) => (index, true),
            Cond::NonNegative(index) => (index, false),
            // How `!=` looks when it is negated.
            Cond::All(sides) => match &sides[..] {
                [Cond::NonNegative(a), Cond::NonNegative(b)] if (a + b).is_zero() => (a.clone(), true),
                _ => return None,
            },
            Cond::Any(_) => return None,
        };
        let (slope, start) = (index.stride(counter)?.as_constant()?, index.with(counter, &0.into()));
        match exactly {
            true if slope != 0 => Some((start * -slope.signum()).floor_div(slope.abs())),
            false if slope > 0 => Some((-start).ceil_div(slope).at_least(0)),
            _ => None,
        }
    }

    /// Whether the region plainly stores to what a load reads.
    pub(super) fn is_overwritten(&self, load: &Value) -> bool {
        let function = self.region.function;
        self.region.instructions().map(|id| self.at(id)).any(|store| {
            matches!(store.def, Def::Store { .. })
                && self.at(store.operands[0]).ty == load.ty
                && function.root(store.operands[1]) == function.root(load.operands[0])
        })
    }

    /// Whether the guard can tell that a block will run: no data decides that, nor a check that may end the program.
    pub(super) fn is_foreseeable(&mut self, block: BlockId) -> Option<bool> {
        let (region, rank) = (self.region, &self.region.cfg.rank);
        for &check in region
            .blocks
            .iter()
            .chain([&region.entry])
            .filter(|&&other| rank[other] < rank[block] && region.aborts(other))
        {
            if self.forms == Forms::Literal || self.aborting(check).is_none() {
                return Some(false);
            }
        }
        let is_first = |id: LoopId| !self.data_loops.contains(id) || region.cfg.loops[id].header == block;
        Some(region.cfg.loops_around(block).into_iter().all(is_first) && self.data_guard(block)?.is_none())
    }

    fn invariant_load(&mut self, id: ValueId, block: BlockId) -> Option<Affine> {
        let load = self.at(id);
        let ty = load.scalar()?;
        let address = self.value(load.operands[0])?;
        let is_fixed = |var| matches!(var, Var::Param(_));
        if address.index.any_var(&mut |var| !is_fixed(var)) || address.needs.any_var(&mut |var| !is_fixed(var)) {
            return None;
        }
        let (base, offset) = self.parameters.split_address(&address.index)?;
        if self.is_overwritten(load) || self.parameters.list[base].row_table().is_some() {
            return None;
        }
        let size = self.parameters.values[base].and_then(|base| match self.at(base).def {
            Def::Global { bytes } => bytes,
            Def::Argument { dereferenceable, .. } => Some(dereferenceable),
            Def::Alloca { bytes } if self.forms == Forms::All => Some(bytes),
            _ => None,
        });
        let always_exists = offset.as_constant().zip(size).is_some_and(|(at, size)| at >= 0 && at <= size - ty.bytes());
        let is_foreseeable = always_exists || self.is_foreseeable(block)?;
        if !is_foreseeable && self.forms == Forms::Literal {
            return None;
        }
        let param = self.parameters.loaded(base, offset, ty);
        let read = Read { parameter: param, load: id, always_exists, is_sample: false, is_foreseeable };
        if !self.parameters.reads.contains(&read) {
            self.parameters.reads.push(read);
        }
        Some(Affine::exact(Var::Param(param)).needing(&address.needs))
    }
}

/// Whether each iteration of some loop takes a parameter from an index.
fn shrinks_by(index: &Index, step: &Index) -> bool {
    let is_step = |&var: &Var| index.stride(var).is_some_and(|stride| (stride + step).is_zero());
    matches!(Vec::from_iter(step.vars())[..], [Var::Param(_)])
        && index.vars().iter().any(|var| matches!(var, Var::Counter(_)) && is_step(var))
}

fn choose(cond: Cond, then: Affine, otherwise: Affine) -> Affine {
    let on = |side: Cond, needs: Cond| {
        if needs.is_affine() && side.is_affine() && !cond.is_true() { !side | needs } else { needs }
    };
    Affine {
        index: Index::select(cond.clone(), then.index, otherwise.index),
        signed: then.signed && otherwise.signed,
        unsigned: then.unsigned && otherwise.unsigned,
        needs: on(cond.clone(), then.needs) & on(!cond.clone(), otherwise.needs),
    }
}

/// `value & mask`, for a mask that is one run of ones.
fn masked(value: &Affine, mask: i64, bits: u32) -> Option<Affine> {
    let low = mask.trailing_zeros();
    let high = low + mask.checked_shr(low)?.trailing_ones().min(64 - low);
    if low > 30 || mask.checked_shr(high).is_some_and(|rest| rest != 0) {
        return None;
    }
    let kept = if high >= bits {
        value.clone()
    } else if high >= 31 || (low > 0 && high >= low + 3 && high > 8) {
        // LLVM narrows the mask that rounds a trip count down to the bits that the count can have. A mask within
        // one byte rather picks the remainder of an unrolled loop.
        // It also writes `x - 1` as `x + 4294967295` where the mask drops the carry.
        let constant = value.index.constant_term();
        let index = if high == 32 { &value.index - constant + i64::from(constant as i32) } else { value.index.clone() };
        value.with(index.clone(), true, true).needing(&fits(&index, high, false))
    } else {
        value.with(value.index.modulo(1 << high), true, true)
    };
    Some(kept.with(&kept.index - value.index.modulo(1 << low), kept.signed, kept.unsigned))
}
