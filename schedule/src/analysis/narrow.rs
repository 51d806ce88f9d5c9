//! Contractions that sum products or distances of narrow integers. One instruction takes several of their steps.

use super::contraction::{Operands, Side};
use super::ranges::Range;
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Binary, Computation, Cond, Index, Kind, Machine, Op, Packed, Type, Var};

/// More than any statement has.
const COUNTERS_PER_STEP: usize = 64;
const SUM: Type = Type::Int(32);

/// A contraction's operands, with the values of several steps in each lane.
pub struct Grouped {
    /// Each step of the group has its own [`counter_of`] each counter, and takes part if its [`margin_of`] is not negative.
    pub operands: Operands,
    pub size: i64,
    /// Of the parameters, so that the values fit.
    pub requires: Cond,
}

pub fn counter_of(step: i64, counter: Var) -> Var {
    if let Var::Counter(number) = counter { Var::Counter(number + step as usize * COUNTERS_PER_STEP) } else { counter }
}

pub fn margin_of(step: i64) -> Var {
    counter_of(step, Var::Counter(COUNTERS_PER_STEP - 1))
}

/// What each step adds.
struct Term {
    sum: Packed,
    /// Their positions.
    inputs: [usize; 2],
    /// The sum is of the squares of their differences.
    is_squared: bool,
    requires: Cond,
}

impl Operands {
    /// `None` unless all cells of `instances` take the same steps.
    pub fn grouped(&self, instances: &Set, cells: [Var; 2], machine: &Machine) -> Result<Option<Grouped>> {
        let Some(term) = self.term(machine) else { return Ok(None) };
        let ties_steps = |cond: &Cond| {
            cond.any_var(&mut |var| matches!(var, Var::Counter(_)) && !cells.contains(&var))
                && cells.iter().any(|&cell| cond.uses(cell))
        };
        if instances.simplified().to_cond()?.conjuncts().iter().any(ties_steps) {
            return Ok(None);
        }
        let (mut body, mut sides, lane) = (Computation::default(), Vec::new(), term.sum.lane());
        let [mut a, mut b] = term.inputs.map(|input| {
            let mut own = Computation::default();
            self.side_by_side(input, term.sum, cells, &mut own);
            // The sides share nothing, so that each can be packed by itself.
            body.ops.extend(own.ops.into_iter().map(|op| op.rewired(|input| input + sides.len())));
            sides.resize(body.ops.len(), self.sides[input]);
            body.ops.len() - 1
        });
        if term.is_squared {
            a = body.add(Kind::Packed(Packed::SubtractI16), lane, &[a, b]);
            b = a;
        }
        let old = body.add(Kind::Load(self.target.clone()), lane, &[]);
        let new = body.add(Kind::Packed(term.sum), lane, &[a, b, old]);
        body.add(Kind::Store(self.target.clone()), lane, &[new]);
        sides.resize(body.ops.len(), Side::Both);
        let operands = Operands { body, sides, target: self.target.clone(), ty: SUM, condition: None };
        Ok(Some(Grouped { operands, size: term.sum.elements(), requires: term.requires }))
    }

    /// Ends with a lane that has one value of each step. Steps beyond the last give zeros.
    fn side_by_side(&self, value: usize, sum: Packed, cells: [Var; 2], body: &mut Computation<Access>) {
        let (lane, element) = (sum.lane(), sum.element());
        let mut joined = body.add(Kind::Constant(0), lane, &[]);
        for step in 0..sum.elements() {
            let own =
                |index: &Index| index.substitute(&|var| (!cells.contains(&var)).then(|| counter_of(step, var).into()));
            let value = body.append(&self.body.slice(value).map(|access| access.map(&own), own));
            let narrow = body.add(Kind::Cast("trunc"), element, &[value]);
            let takes_part = body.add(Kind::Test(Index::from(margin_of(step)).is_ge(0)), Type::BOOL, &[]);
            let zero = body.add(Kind::Constant(0), element, &[]);
            let narrow = body.add(Kind::Select, element, &[takes_part, narrow, zero]);
            let wide = body.add(Kind::Cast("zext"), lane, &[narrow]);
            let shift = body.add(Kind::Constant((8 * step * element.bytes()) as u64), lane, &[]);
            let shifted = body.add(Kind::Binary(Binary::Shl), lane, &[wide, shift]);
            joined = body.add(Kind::Binary(Binary::Or), lane, &[joined, shifted]);
        }
    }

    fn term(&self, machine: &Machine) -> Option<Term> {
        let ops = &self.body.ops;
        let (store, _) = self.body.stores().next()?;
        let update = Some(&ops[store.args[0]]).filter(|op| op.kind == Kind::Binary(Binary::Add))?;
        let is_old = |op: &Op<Access>| op.place() == Some(&self.target);
        let old = update.args.iter().position(|&arg| is_old(&ops[arg]))?;
        if self.ty != SUM || self.condition.is_some() || ops.iter().any(|op| op.guard.is_some()) {
            return None;
        }
        let term = &ops[update.args[1 - old]];
        let is_difference = |value: usize| ops[value].kind == Kind::Binary(Binary::Sub);
        let (sums, pair, difference): (&[Packed], _, _) = match (&term.kind, &term.args[..]) {
            (Kind::Intrinsic("abs"), &[value]) if is_difference(value) => (&[Packed::DistanceU8], &ops[value], None),
            (Kind::Binary(Binary::Mul), &[a, b]) if a == b && is_difference(a) => (&[Packed::DotI16], &ops[a], Some(a)),
            (Kind::Binary(Binary::Mul), _) => {
                (&[Packed::DotU8ByI8, Packed::DotI8, Packed::DotU8, Packed::DotI16], term, None)
            }
            _ => return None,
        };
        let (a, b) = (pair.args[0], pair.args[1]);
        if !matches!([self.sides[a], self.sides[b]], [Side::Row, Side::Column] | [Side::Column, Side::Row]) {
            return None;
        }
        let available = sums.iter().filter(|&sum| *sum == Packed::DotI16 || machine.byte_sums.contains(sum));
        available.flat_map(|&sum| [(sum, [a, b]), (sum, [b, a])]).find_map(|(sum, inputs)| {
            let fits = |value: usize, side: usize| Range::of(&self.body, value)?.fits(sum.element(), sum.signs()[side]);
            let requires = match difference {
                Some(value) => fits(value, 0)?,
                None => fits(inputs[0], 0)? & fits(inputs[1], 1)?,
            };
            // Bytes have no room for an offset.
            let is_usual = requires.is_true() || sum == Packed::DotI16;
            is_usual.then_some(Term { sum, inputs, is_squared: difference.is_some(), requires })
        })
    }
}
