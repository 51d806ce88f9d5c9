//! Inlines the small functions through which loops reach their arrays.

use crate::llvm::cfg::Cfg;
use crate::llvm::edit;
use crate::llvm::has_attribute;
use crate::llvm::ir::Def;
use crate::llvm::snapshot::Snapshot;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::{Linkage, Module};
use inkwell::values::{CallSiteValue, FunctionValue};
use std::collections::{BTreeSet, HashMap, HashSet};

const ROUNDS: usize = 6;
const MAX_INSTRUCTIONS: usize = 120;
/// A callee's local variables become part of its caller's frame, at every level of a recursion.
const MAX_FRAME_BYTES: i64 = 256;
/// These would tell of another frame.
const FRAME_INTRINSICS: [&str; 3] = ["returnaddress", "frameaddress", "addressofreturnaddress"];

/// Changes no function but the callers.
pub fn inline_accessors(module: &Module, callers: &[FunctionValue]) {
    let kind = Attribute::get_named_enum_kind_id("alwaysinline");
    let always = module.get_context().create_enum_attribute(kind, 0);
    // LLVM's inliner would take these into every function, and then delete them with their loops.
    let forced: Vec<FunctionValue> =
        module.get_functions().filter(|&callee| has_attribute(callee, "alwaysinline")).collect();
    forced.iter().for_each(|callee| callee.remove_enum_attribute(AttributeLoc::Function, kind));
    let mut accessors = HashMap::new();
    for _ in 0..ROUNDS {
        let mut marked = 0;
        for &caller in callers {
            for call in calls(caller) {
                let Some(callee) = call.get_called_fn_value().filter(|&callee| callee != caller) else { continue };
                let is_refused =
                    call.get_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id("noinline"));
                let fits = forced.contains(&callee)
                    || (may_merge(caller, callee) && *accessors.entry(callee).or_insert_with(|| is_accessor(callee)));
                if fits && is_refused.is_none() {
                    call.add_attribute(AttributeLoc::Function, always);
                    marked += 1;
                }
            }
        }
        if marked == 0 {
            break;
        }
        edit::inline_marked_calls(module);
    }
    forced.iter().for_each(|callee| callee.add_attribute(AttributeLoc::Function, always));
}

/// The functions that LLVM may inline into one with more CPU features. New code would stay behind on their own CPU.
pub fn with_better_callers<'ctx>(module: &Module<'ctx>) -> HashSet<FunctionValue<'ctx>> {
    let attribute = |function: FunctionValue| function.get_string_attribute(AttributeLoc::Function, "target-features");
    let features = |function: FunctionValue| -> BTreeSet<String> {
        let list = attribute(function).map(|list| list.get_string_value().to_string_lossy().into_owned());
        list.unwrap_or_default().split(',').filter(|feature| feature.starts_with('+')).map(String::from).collect()
    };
    let defined = || module.get_functions().filter(|function| function.count_basic_blocks() > 0);
    let mut found = HashSet::new();
    if defined().all(|function| attribute(function) == defined().next().and_then(attribute)) {
        return found;
    }
    for caller in defined() {
        let (own, mut pending, mut seen) = (features(caller), vec![caller], HashSet::new());
        while let Some(function) = pending.pop() {
            for callee in calls(function).filter_map(|call| call.get_called_fn_value()) {
                let is_lesser = |theirs: BTreeSet<String>| theirs.len() < own.len() && theirs.is_subset(&own);
                if !has_attribute(callee, "noinline") && seen.insert(callee) && is_lesser(features(callee)) {
                    found.insert(callee);
                    pending.push(callee);
                }
            }
        }
    }
    found
}

fn calls(function: FunctionValue) -> impl Iterator<Item = CallSiteValue> {
    function.get_basic_blocks().into_iter().flat_map(|block| block.get_instructions()).filter_map(edit::call_site)
}

fn may_merge(caller: FunctionValue, callee: FunctionValue) -> bool {
    // Other features could change how the callee's multiply-adds round.
    let features = |function: FunctionValue| {
        ["target-cpu", "target-features"].map(|key| function.get_string_attribute(AttributeLoc::Function, key))
    };
    // At -O0 clang marks everything `noinline optnone`. Otherwise either is the programmer's wish.
    let is_unoptimized = has_attribute(caller, "optnone") && has_attribute(callee, "optnone");
    features(callee) == features(caller) && (is_unoptimized || !has_attribute(callee, "noinline"))
}

fn is_accessor(callee: FunctionValue) -> bool {
    let may_be_replaced =
        matches!(callee.get_linkage(), Linkage::WeakAny | Linkage::LinkOnceAny | Linkage::ExternalWeak);
    let mut instructions = callee.get_basic_blocks().into_iter().flat_map(|block| block.get_instructions());
    if callee.count_basic_blocks() == 0
        || may_be_replaced
        || has_attribute(callee, "strictfp")
        || instructions.nth(MAX_INSTRUCTIONS).is_some()
    {
        return false;
    }
    let function = Snapshot::of(callee).function;
    let frame = function.values.iter().map(|value| match value.def {
        Def::Alloca { bytes: 0 } => MAX_FRAME_BYTES + 1,
        Def::Alloca { bytes } => bytes,
        _ => 0,
    });
    let mut intrinsics = function.values.iter().filter_map(|value| value.intrinsic());
    frame.sum::<i64>() <= MAX_FRAME_BYTES
        && !intrinsics.any(|name| FRAME_INTRINSICS.iter().any(|own| name.starts_with(own)))
        && Cfg::of(&function).loops.is_empty()
}
