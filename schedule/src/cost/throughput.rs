//! The cycles that operations take when none waits for another.

use super::code::{Code, Operation};
use super::cpu::CACHE_LINE;
use super::timings::*;
use polyopt_model::{Binary, Cond, Index, Kind, Machine, Type};

/// What some operations ask of each kind of unit.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// On integers in general registers.
    pub plain: f64,
    loads: f64,
    stores: f64,
    arithmetic: f64,
    /// Cycles of the divider, and of calls.
    slow: f64,
}

/// How an operation's lanes lie.
#[derive(Clone, Copy)]
pub struct Spread {
    pub width: i64,
    /// Bytes from one lane's place to the next, or what a lane adds to an index, if that is a constant.
    pub stride: Option<i64>,
    /// LLVM's vectoriser made the lanes, and loads neighbouring places together.
    pub is_interleaved: bool,
}

impl Demand {
    pub fn cycles(&self) -> f64 {
        // Half of the loads are operands of other instructions.
        let all = self.plain + self.loads / 2.0 + self.stores + self.arithmetic;
        let units =
            [self.loads / LOADS_PER_CYCLE, self.stores / STORES_PER_CYCLE, self.arithmetic / ARITHMETIC_PER_CYCLE];
        units.into_iter().fold(all / OPERATIONS_PER_CYCLE, f64::max).max(self.slow)
    }

    pub fn add(&mut self, code: &Code, own: &Operation, spread: Spread, machine: &Machine, is_source: bool) {
        let (op, lanes) = (&own.op, spread.width as f64);
        let widest = op.args.iter().map(|&arg| code.operations[arg].op.ty).chain([op.ty]).max_by_key(|ty| ty.bytes());
        let bytes = match widest.unwrap_or(op.ty) {
            // LLVM narrows the arithmetic that C widens.
            Type::Int(32) if spread.width * 2 >= machine.vector_bytes && op.place().is_none() => 2,
            ty => ty.bytes(),
        };
        let registers = (spread.width * bytes + machine.vector_bytes - 1) / machine.vector_bytes;
        let (registers, is_vector) = (registers as f64, spread.width > 1);
        let is_floating = op.ty.is_floating() || op.args.iter().any(|&arg| code.operations[arg].op.ty.is_floating());
        let division = registers * if is_vector { VECTOR_DIVISION } else { SCALAR_DIVISION };
        let simple = match &op.kind {
            Kind::Constant(_) | Kind::Param(_) | Kind::Intrinsic("freeze") => 0.0,
            Kind::Load(_) | Kind::Store(_) if own.is_register => 0.0,
            Kind::Load(_) | Kind::Store(_) => self.access(own, spread, registers, is_source),
            Kind::Index(_) if spread.stride.is_some() => registers,
            Kind::Index(index) => lanes * index_operations(index),
            Kind::Test(_) if spread.is_interleaved => registers * 2.0,
            Kind::Test(cond) if is_vector && cond.divisions() == 0 => {
                self.plain += cond_operations(cond);
                2.0 * cond.conjuncts().len() as f64
            }
            Kind::Test(cond) => lanes * (cond_operations(cond) + f64::from(is_vector)),
            Kind::Cast("trunc" | "zext" | "sext" | "bitcast") if !is_vector => 0.0,
            Kind::Binary(Binary::FDiv) => self.hold(division),
            Kind::Libm { .. } if op.is_square_root() => self.hold(division * 1.5),
            Kind::Libm { .. } => {
                self.hold(lanes * (LIBRARY_CALL + ERRNO_WATCH * f64::from(op.sets_errno() && !is_source)))
            }
            Kind::Binary(binary) if binary.can_trap() => match code.operations[op.args[1]].op.kind {
                Kind::Constant(divisor) if divisor.is_power_of_two() => 3.0 * registers,
                Kind::Constant(_) if op.ty.bytes() < 8 => 6.0 * registers,
                Kind::Constant(_) => 5.0 * lanes,
                _ => self.hold(lanes * INTEGER_DIVISION),
            },
            Kind::Intrinsic("fmuladd") if !machine.fuses_multiply_add => 2.0 * registers,
            // Fewer units multiply than add.
            Kind::Intrinsic("fmuladd" | "fma") | Kind::Binary(Binary::FMul) => 1.25 * registers,
            _ => registers,
        };
        let simple = simple + if own.is_padded() { 1.0 + op.args.len() as f64 } else { 0.0 };
        *if is_vector || is_floating { &mut self.arithmetic } else { &mut self.plain } += simple;
    }

    /// Returns the simple operations that go with it.
    fn hold(&mut self, cycles: f64) -> f64 {
        self.slow += cycles;
        1.0
    }

    /// Returns the shuffles that it needs.
    fn access(&mut self, own: &Operation, spread: Spread, registers: f64, is_source: bool) -> f64 {
        let (bytes, lanes) = (own.op.ty.bytes(), spread.width as f64);
        let (accesses, shuffles) = match spread.stride {
            _ if spread.width == 1 => (1.0, 0.0),
            Some(stride) if stride == bytes && own.is_shifted && spread.width * bytes == CACHE_LINE => {
                (SPLIT_LOAD, 0.0)
            }
            Some(stride) if stride.abs() == bytes => (registers, if stride < 0 { registers } else { 0.0 }),
            Some(stride) if spread.is_interleaved && stride.abs() <= MAX_INTERLEAVED_STRIDE * bytes => {
                let parts = if is_source { 1.0 } else { (stride.abs() / bytes) as f64 };
                (registers * parts, registers * parts)
            }
            stride => {
                self.plain += if stride.is_some() { 0.0 } else { lanes };
                let gathered = if bytes < 4 { GATHERED_NARROW_LANE } else { GATHERED_LANE };
                let each = if own.op.is_store() { SCATTERED_LANE } else { gathered };
                self.slow += lanes * (each + if own.op.guard.is_some() { GUARDED_LANE } else { 0.0 });
                (lanes, lanes)
            }
        };
        *if own.op.is_store() { &mut self.stores } else { &mut self.loads } += accesses;
        shuffles
    }
}

pub fn index_operations(index: &Index) -> f64 {
    index.size() as f64 * 0.75
}

pub fn cond_operations(cond: &Cond) -> f64 {
    cond.size() as f64 * 0.75
}
