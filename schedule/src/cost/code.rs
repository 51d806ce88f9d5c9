//! Straight-line code as LLVM leaves it: equal operations merged, stored values forwarded, invariants known.

use super::cpu::CACHE_LINE;
use super::scope::Scope;
use polyopt_model::{Address, Computation, Index, Kind, Lanes, Op, Var};
use std::collections::{HashMap, HashSet};

/// An operation with what its cost depends on.
pub struct Operation {
    pub op: Op<Address>,
    /// Its lanes, or 1 if it is the same for all.
    pub width: i64,
    /// The bytes from one lane's place to the next, or what a lane adds to an index, where that is the same for all.
    pub lane_stride: Option<Index>,
    /// How many of the loops around it it must stay in.
    pub level: usize,
    /// Its value comes from memory.
    pub is_data: bool,
    /// It loads or stores what LLVM keeps in a register.
    pub is_register: bool,
    /// It loads a few bytes beside another load, so the two are not both aligned.
    pub is_shifted: bool,
}

impl Operation {
    /// Whether it computes in part of a register, whose other lanes must be filled first.
    pub fn is_padded(&self) -> bool {
        let is_arithmetic = matches!(self.op.kind, Kind::Binary(_) | Kind::Intrinsic(_)) && self.op.ty.is_floating();
        is_arithmetic && self.width > 1 && (self.width.count_ones() > 1 || self.width * self.op.ty.bytes() < 16)
    }
}

#[derive(Default)]
pub struct Code {
    pub operations: Vec<Operation>,
    /// Of statements and copies, each of which has one store.
    pub instances: f64,
    /// Loads that must wait for a store to reach the cache, since it has a mask or only some of their lanes.
    pub stalls: f64,
    masked: HashSet<Address>,
    positions: HashMap<(Op<Address>, i64), usize>,
    /// The last value that was stored to each place.
    stored: HashMap<(Address, i64), usize>,
}

impl Code {
    pub fn append(&mut self, computation: &Computation<Address>, lanes: Option<Lanes>, scope: &Scope) {
        self.instances += (computation.stores().count() as i64 * lanes.map_or(1, |lanes| lanes.count)) as f64;
        let mut moved: Vec<usize> = Vec::new();
        for written in &computation.ops {
            let along = lanes.filter(|lanes| {
                written.inputs().any(|input| self.operations[moved[input]].width > 1)
                    || written.any_var(&mut |var| var == lanes.var)
                    || written.place().is_some_and(|place| place.offset.uses(lanes.var))
            });
            let is_gathered = written.data_argument().is_some_and(|value| self.operations[moved[value]].width > 1);
            let lane_stride = along
                .filter(|_| !is_gathered)
                .and_then(|lanes| stride(written, lanes.var))
                .map(|step| scope.resolve(&step));
            let mut place = |place: &Address| Address { offset: scope.resolve(&place.offset), ..*place };
            let mut op = written.map(&mut place, &|index| scope.resolve(index)).rewired(|input| moved[input]);
            if let (Kind::Libm { errno_time: Some(time), .. }, true) = (&mut op.kind, scope.is_source) {
                time.clear();
            }
            let level = written.place().map_or(0, |place| scope.level_of_contents(place));
            moved.push(self.push(op, along.map_or(1, |lanes| lanes.count), lane_stride, level, scope));
        }
    }

    fn push(&mut self, op: Op<Address>, width: i64, lane_stride: Option<Index>, level: usize, scope: &Scope) -> usize {
        let forwarded = op.place().filter(|_| op.is_load()).and_then(|at| self.stored.get(&(at.clone(), width)));
        if let Some(&known) = forwarded.or_else(|| self.positions.get(&(op.clone(), width))) {
            return known;
        }
        let inputs = || op.inputs().map(|input| &self.operations[input]);
        let mut level = inputs().map(|input| input.level).fold(level, usize::max);
        op.any_var(&mut |var| {
            level = level.max(scope.level_of(var));
            false
        });
        if let Some(place) = op.place() {
            level = level.max(scope.level(&place.offset));
        }
        let is_data = op.is_load() || inputs().any(|input| input.is_data);
        let is_row =
            lane_stride.as_ref().and_then(Index::as_constant).is_some_and(|stride| stride.abs() == op.ty.bytes());
        let is_register = op.place().is_some_and(|place| scope.is_register(place));
        let is_beside = |own: &Operation| {
            let both = op.place().zip(own.op.place()).filter(|(a, b)| own.op.is_load() && a.buffer == b.buffer);
            both.is_some_and(|(a, b)| {
                (1..CACHE_LINE).contains(&(a.offset.constant_term() - b.offset.constant_term()).abs())
                    && (&a.offset - &b.offset).as_constant().is_some()
            })
        };
        let is_shifted = op.is_load() && !is_register && self.operations.iter().any(is_beside);
        match &op.kind {
            Kind::Store(place) if op.guard.is_some() && width > 1 => _ = self.masked.insert(place.clone()),
            Kind::Load(place)
                if self.masked.remove(place)
                    || (is_row && self.straddles_a_store(place, width * op.ty.bytes(), width)) =>
            {
                self.stalls += 1.0
            }
            _ => {}
        }
        match &op.kind {
            Kind::Store(place) if op.guard.is_none() => _ = self.stored.insert((place.clone(), width), op.args[0]),
            Kind::Store(place) => _ = self.stored.remove(&(place.clone(), width)),
            _ => _ = self.positions.insert((op.clone(), width), self.operations.len()),
        }
        self.operations.push(Operation { op, width, lane_stride, level, is_data, is_register, is_shifted });
        self.operations.len() - 1
    }

    fn straddles_a_store(&self, load: &Address, bytes: i64, width: i64) -> bool {
        let is_near =
            |store: &Address| (&store.offset - &load.offset).as_constant().is_some_and(|gap| gap.abs() < bytes);
        self.stored.keys().any(|(store, lanes)| *lanes == width && store.buffer == load.buffer && is_near(store))
    }

    /// What one iteration of the innermost of so many loops adds to an operation's address or index.
    pub fn stride(&self, op: &Op<Address>, var: Var, loops: usize) -> Option<Index> {
        stride(op, var).filter(|_| op.data_argument().is_none_or(|value| self.operations[value].level < loops))
    }

    /// Whether a condition on data can spare it any work.
    pub fn has_data_conditions(&self) -> bool {
        let is_conditional = |own: &Operation| own.op.guard.is_some_and(|guard| self.operations[guard].is_data);
        self.operations.iter().any(|own| is_conditional(own) || self.keeps_its_value(own))
    }

    /// Whether a condition could be tested outside a loop that it spares work in.
    pub fn has_invariant_conditions(&self) -> bool {
        self.operations.iter().any(|own| own.op.guard.is_some_and(|guard| self.operations[guard].level < own.level))
    }

    /// Which operations run. Unless `meets_conditions`, no condition on data holds.
    pub fn running(&self, meets_conditions: bool, is_vector: bool) -> Vec<bool> {
        let is_skipped = |own: &Operation| {
            let Some(guard) = own.op.guard.map(|guard| &self.operations[guard]) else { return false };
            let is_costly = matches!(own.op.kind, Kind::Libm { .. });
            let is_masked = guard.width > 1 || (is_vector && guard.level >= own.level);
            !meets_conditions && guard.is_data && (is_costly || !is_masked)
        };
        let mut runs = vec![meets_conditions; self.operations.len()];
        for (position, own) in self.operations.iter().enumerate().rev() {
            let is_idle = !meets_conditions && own.width == 1 && self.keeps_its_value(own);
            if is_idle || is_skipped(own) {
                let condition = if is_idle { Some(self.operations[own.op.args[0]].op.args[0]) } else { own.op.guard };
                condition.into_iter().for_each(|condition| runs[condition] = true);
                runs[position] = false;
            } else if runs[position] || own.op.has_effect() {
                runs[position] = true;
                own.op.inputs().for_each(|input| runs[input] = true);
            }
        }
        runs
    }

    /// Whether it stores what was there before, on a condition on data that LLVM can test outside its loop.
    fn keeps_its_value(&self, store: &Operation) -> bool {
        let Kind::Store(place) = &store.op.kind else { return false };
        let (value, is_old) =
            (&self.operations[store.op.args[0]].op, |arg: &usize| self.operations[*arg].op.place() == Some(place));
        let is_fixed = |condition: &Operation| condition.is_data && condition.level < store.level;
        value.kind == Kind::Select && is_fixed(&self.operations[value.args[0]]) && value.args[1..].iter().any(is_old)
    }
}

/// What one step of `var` adds to an operation's address or index, whatever the data adds.
fn stride(op: &Op<Address>, var: Var) -> Option<Index> {
    match &op.kind {
        Kind::Load(Address { offset: index, .. }) | Kind::Store(Address { offset: index, .. }) | Kind::Index(index) => {
            if index.uses(var) {
                index.stride(var)
            } else {
                Some(Index::default())
            }
        }
        _ => None,
    }
}
