//! Brings functions into the form that the analyses expect, whichever compiler and level they came from.

use crate::cfg::Cfg;
use crate::devectorize::devectorize;
use crate::edit;
use crate::ir::Ty;
use crate::snapshot::Snapshot;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::{Linkage, Module};
use inkwell::values::{CallSiteValue, FunctionValue, InstructionValue};
use std::collections::HashMap;
use std::ffi::CStr;

/// No instcombine: it merges loads into loads of a chosen address, and it hides more than it shows.
/// With preheaders in place, early-cse drops a repeated test before jump-threading can copy a latch for it.
const CLEAN_UP: &CStr = c"sroa,loop-simplify,early-cse<memssa>,simplifycfg,instsimplify,sroa,jump-threading,\
    early-cse<memssa>,adce,simplifycfg,lower-switch,loop-simplify,lcssa";
const INLINE_ROUNDS: usize = 6;
const ACCESSOR_INSTRUCTIONS: usize = 120;

pub fn has_loops(function: FunctionValue) -> bool {
    function.count_basic_blocks() > 1 && !Cfg::of(&Snapshot::of(function).function).loops.is_empty()
}

pub fn has_attribute(function: FunctionValue, name: &str) -> bool {
    function.get_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id(name)).is_some()
}

/// Normalises the named functions and leaves the others' bodies alone.
pub fn normalize(module: &Module, names: &[String]) {
    let functions = || names.iter().filter_map(|name| module.get_function(name));
    let mut accessors = HashMap::new();
    for _ in 0..INLINE_ROUNDS {
        if functions().map(|function| mark_accessor_calls(module, function, &mut accessors)).sum::<usize>() == 0 {
            break;
        }
        edit::inline_marked_calls(module);
    }
    for function in functions() {
        function.remove_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id("optnone"));
        if devectorize(&Snapshot::of(function)) {
            edit::run_passes(function, c"simplifycfg,adce");
        }
        if has_vectors_in_loops(function) {
            edit::run_passes(function, c"scalarizer<load-store>");
        }
        edit::run_passes(function, CLEAN_UP);
        forget_lifetimes(function);
    }
}

/// New code reaches local arrays without passing the markers, and LLVM could give two of them one stack slot.
fn forget_lifetimes(function: FunctionValue) {
    let is_marker = |instruction: &InstructionValue| {
        let callee = CallSiteValue::try_from(*instruction).ok().and_then(CallSiteValue::get_called_fn_value);
        callee.is_some_and(|callee| callee.get_name().to_bytes().starts_with(b"llvm.lifetime."))
    };
    instructions(function)
        .filter(is_marker)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(InstructionValue::erase_from_basic_block);
}

fn has_vectors_in_loops(function: FunctionValue) -> bool {
    let function = Snapshot::of(function).function;
    let cfg = Cfg::of(&function);
    let in_loops = function.values.iter().filter(|value| value.block.is_some_and(|block| cfg.depth(block) > 0));
    in_loops.flat_map(|value| &value.operands).any(|&operand| function.values[operand].ty == Ty::Vector)
}

fn instructions<'ctx>(function: FunctionValue<'ctx>) -> impl Iterator<Item = InstructionValue<'ctx>> {
    function.get_basic_blocks().into_iter().flat_map(|block| block.get_instructions())
}

fn mark_accessor_calls(module: &Module, caller: FunctionValue, accessors: &mut HashMap<Vec<u8>, bool>) -> usize {
    let always = module.get_context().create_enum_attribute(Attribute::get_named_enum_kind_id("alwaysinline"), 0);
    // Other features could change how the callee's multiply-adds round.
    let features = |function: FunctionValue| {
        ["target-cpu", "target-features"].map(|key| function.get_string_attribute(AttributeLoc::Function, key))
    };
    let mut marked = 0;
    for call in instructions(caller).filter_map(edit::call_site) {
        let Some(callee) = call.get_called_fn_value() else { continue };
        let is_small = *accessors.entry(callee.get_name().to_bytes().into()).or_insert_with(|| is_accessor(callee));
        if is_small && features(callee) == features(caller) {
            call.add_attribute(AttributeLoc::Function, always);
            marked += 1;
        }
    }
    marked
}

fn is_accessor(function: FunctionValue) -> bool {
    let may_be_replaced =
        matches!(function.get_linkage(), Linkage::WeakAny | Linkage::LinkOnceAny | Linkage::ExternalWeak);
    // At -O0 clang marks everything `noinline optnone`; `noinline` alone is the programmer's wish.
    let is_kept_apart = has_attribute(function, "noinline") && !has_attribute(function, "optnone");
    function.count_basic_blocks() > 0
        && !function.get_name().is_empty()
        && !may_be_replaced
        && !is_kept_apart
        && !has_attribute(function, "strictfp")
        && instructions(function).nth(ACCESSOR_INSTRUCTIONS).is_none()
        && !has_loops(function)
}
