//! Brings functions into the form that the analyses expect, whichever compiler and level they came from.
//!
//! A function that gets new code keeps this form, also outside its regions. So nothing here may undo what the
//! programmer asked for, or what LLVM would not do again.

mod allocations;
pub mod counters;
pub mod devectorize;
pub mod inline;
mod locals;
mod unroll;

use crate::llvm::cfg::Cfg;
use crate::llvm::edit;
use crate::llvm::ir::{Def, End, Function, Ty};
use crate::llvm::snapshot::Snapshot;
use crate::regions::calls::is_complex_call;
use devectorize::devectorize;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Module;
use inkwell::values::FunctionValue;
use inline::inline_callees;
use polyopt_model::Type;
use std::ffi::CStr;

/// No instcombine: it merges loads into loads of a chosen address, and it hides more than it shows.
/// With preheaders in place, early-cse drops a repeated test before jump-threading can copy a latch for it.
const CLEAN_UP: &CStr = c"sroa,loop-simplify,early-cse<memssa>,simplifycfg,instsimplify,sroa,jump-threading,\
                          early-cse<memssa>,adce,simplifycfg";
/// How often the loops of one function are reshaped.
const MAX_RESHAPINGS: usize = 12;
/// A larger switch is more likely an interpreter's than a loop nest's.
const MAX_CHAINED_CASES: usize = 16;

/// Which spellings of a loop nest are understood.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Forms {
    All,
    /// Only loops that are affine as they stand. Saved schedules of schema 1 speak of the regions that this gives.
    Literal,
}

/// Normalises the named functions and leaves the others' bodies alone.
pub fn normalize(module: &Module, names: &[String], forms: Forms) {
    let functions: Vec<FunctionValue> = names.iter().filter_map(|name| module.get_function(name)).collect();
    inline_callees(module, &functions, forms);
    for function in functions {
        function.remove_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id("optnone"));
        if devectorize(&Snapshot::of(function)) {
            edit::run_passes(function, c"simplifycfg,adce");
        }
        if has_vectorized_loops(&Snapshot::of(function).function) {
            edit::run_passes(function, c"scalarizer<load-store>");
        }
        if forms == Forms::All {
            edit::run_passes(function, c"lower-expect");
        }
        edit::run_passes(function, CLEAN_UP);
        if forms == Forms::All {
            reshape(module, function);
        }
        let snapshot = Snapshot::of(function);
        hoist_fixed_comparisons(&snapshot, forms);
        let cfg = Cfg::of(&snapshot.function);
        for (id, block) in snapshot.function.blocks.iter().enumerate() {
            if block.end == End::Other && block.successors.len() <= MAX_CHAINED_CASES + 1 && cfg.depth(id) > 0 {
                edit::chain_cases(snapshot.blocks[id]);
            }
        }
        edit::run_passes(function, c"loop-simplify,lcssa");
    }
}

/// Brings loops into forms that are affine, and no slower.
fn reshape<'ctx>(module: &Module<'ctx>, function: FunctionValue<'ctx>) {
    let mirror = Snapshot::of(function).function;
    if has_complex_floats(&mirror) {
        edit::run_passes(function, c"scalarizer<load-store>");
        edit::run_passes(function, CLEAN_UP);
    } else if loads_pairs(&mirror) {
        edit::run_passes(function, c"instcombine<no-verify-fixpoint>");
        edit::run_passes(function, CLEAN_UP);
    }
    if locals::settle(module, function) {
        edit::run_passes(function, CLEAN_UP);
    }
    unroll::promote_exchanged_pointers(function);
    for _ in 0..MAX_RESHAPINGS {
        if !(allocations::hoist(module, function) || unroll::unroll(function) || counters::split(function)) {
            break;
        }
        edit::run_passes(function, CLEAN_UP);
    }
}

/// x86-64 passes those as vectors of two.
fn has_complex_floats(function: &Function) -> bool {
    function.values.iter().any(|value| value.ty == Ty::Vector && is_complex_call(value))
        && !has_target_intrinsics(function)
}

/// flang loads a complex number whole. Only instcombine takes that apart.
fn loads_pairs(function: &Function) -> bool {
    let parts = function.values.iter().filter(|value| matches!(value.def, Def::Part(_)));
    let mut wholes = parts
        .filter(|part| part.scalar().is_some_and(Type::is_floating))
        .map(|part| &function.values[part.operands[0]]);
    wholes.any(|whole| whole.ty == Ty::Other && matches!(whole.def, Def::Load { .. }))
}

fn has_target_intrinsics(function: &Function) -> bool {
    let mut intrinsics = function.values.iter().filter_map(|value| value.intrinsic());
    intrinsics.any(|name| name.starts_with("x86.") || name.starts_with("aarch64."))
}

/// Whether its loops have vectors, and those seem to be LLVM's. The programmer's own come with the target's intrinsics,
/// or are there before any pass has made a phi of a counter.
fn has_vectorized_loops(function: &Function) -> bool {
    let cfg = Cfg::of(function);
    let in_loops = || function.values.iter().filter(|value| value.block.is_some_and(|block| cfg.depth(block) > 0));

    in_loops().flat_map(|value| &value.operands).any(|&operand| function.values[operand].ty == Ty::Vector)
        && cfg.loops.iter().any(|looped| function.phis(looped.header).next().is_some())
        && !has_target_intrinsics(function)
}

/// A test such as `beta == 0` or `bias != NULL` then is a parameter of the loops that it stands in, and no longer a condition on data.
fn hoist_fixed_comparisons(snapshot: &Snapshot, forms: Forms) {
    let (function, cfg) = (&snapshot.function, Cfg::of(&snapshot.function));
    for (id, value) in function.values.iter().enumerate().filter(|(_, value)| matches!(value.def, Def::Compare { .. }))
    {
        let operands = || value.operands.iter().map(|&operand| &function.values[operand]);
        let earliest = operands().filter_map(|operand| operand.block).max_by_key(|&block| cfg.rank[block]).unwrap_or(0);
        let is_deeper = value.block.is_some_and(|block| cfg.depth(block) > 0) && cfg.depth(earliest) == 0;
        let is_data = |ty: Type| ty.is_floating() || (ty == Type::Pointer && forms == Forms::All);
        let is_on_data = operands().all(|operand| operand.scalar().is_some_and(is_data));
        if is_deeper && is_on_data && function.blocks[earliest].end != End::Invoke {
            snapshot.instruction(id).inspect(|&comparison| edit::move_to_end(comparison, snapshot.blocks[earliest]));
        }
    }
}
