//! The plain data that passes between polyopt's stages. It knows neither LLVM nor isl.
//!
//! `scop/` produces a [`Scop`], `schedule/` turns it into a [`Plan`], and `codegen/` writes that as IR.

mod computation;
mod cond;
mod exchange;
mod index;
mod machine;
mod notation;
mod packed;
mod panics;
mod passes;
mod plan;
mod print;
mod scop;
mod scop_text;

pub use computation::{Binary, Computation, Control, Kind, Op, Type};
pub use cond::Cond;
pub use exchange::Exchange;
pub use index::{Atom, Index, Var, gcd, later};
pub use machine::Machine;
pub use notation::{Notation, identifier};
pub use packed::Packed;
pub use panics::contained;
pub use passes::{pass_times, timed};
pub use plan::{
    Address, Backend, Buffer, Check, DEVICE_MATH, DeviceArray, Inspection, Lanes, Launch, Loop, LoopKind, Node,
    Offload, Plan, Sharing, Spans, Tasks, Transfers, Upload, Version, WarmUp, When,
};
pub use print::{Spelling, relation};
pub use scop::{
    Access, Array, COMMON_STEPS, DataCheck, NOWHERE, PARAMETER_LIMIT, Parameter, PointerExchange, RowTable, Scop,
    Source, Statement, Storage, SumCheck, overlap,
};
