//! Inlines the small functions through which loops reach their arrays, and the helpers that hold their inner loops.

use super::Forms;
use crate::llvm::cfg::Cfg;
use crate::llvm::edit;
use crate::llvm::has_attribute;
use crate::llvm::ir::{Def, Value, ValueId};
use crate::llvm::snapshot::Snapshot;
use crate::marks::{Marked, Marks};
use crate::regions::calls::classify;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::{Linkage, Module};
use inkwell::values::{CallSiteValue, FunctionValue};
use std::collections::{BTreeSet, HashMap, HashSet};

const ROUNDS: usize = 10;
/// Instructions of an accessor, of a helper, and of a function that takes no more helpers.
const MAX_ACCESSOR: usize = 120;
const MAX_HELPER: usize = 1500;
const MAX_HOST: usize = 20_000;
/// A callee's local variables become part of its caller's frame, at every level of a recursion.
const MAX_ACCESSOR_FRAME: i64 = 256;
const MAX_HELPER_FRAME: i64 = 1024;
/// These would tell of another frame.
const FRAME_INTRINSICS: [&str; 3] = ["returnaddress", "frameaddress", "addressofreturnaddress"];

/// What a function is as a callee, before anything has been inlined into it.
#[derive(Clone, Copy, Default)]
struct Role {
    /// It is inlined wherever it is called.
    is_accessor: bool,
    /// Neither it nor its callees do what a region cannot. It is inlined into loops of which the same is true.
    is_helper: bool,
}

struct Inliner<'ctx> {
    forms: Forms,
    forced: Vec<FunctionValue<'ctx>>,
    marked: Marked,
    roles: HashMap<FunctionValue<'ctx>, Role>,
}

/// Changes no function but the callers. What becomes of one does not depend on which others there are.
pub fn inline_callees<'ctx>(module: &Module<'ctx>, callers: &[FunctionValue<'ctx>], forms: Forms) {
    let kind = Attribute::get_named_enum_kind_id("alwaysinline");
    let always = module.get_context().create_enum_attribute(kind, 0);
    // LLVM's inliner would take these into every function, and then delete them with their loops.
    let forced = Vec::from_iter(module.get_functions().filter(|&callee| has_attribute(callee, "alwaysinline")));
    forced.iter().for_each(|callee| callee.remove_enum_attribute(AttributeLoc::Function, kind));
    let mut inliner = Inliner { forms, forced, marked: Marked::in_module(module), roles: HashMap::new() };
    let mut waiting = Vec::from_iter(callers.iter().map(|&caller| (caller, inliner.reach(caller))));
    while !waiting.is_empty() {
        let needed: HashSet<FunctionValue> = waiting.iter().flat_map(|own| own.1.iter().copied()).collect();
        let is_circle = waiting.iter().all(|own| needed.contains(&own.0));
        let ready = Vec::from_iter(waiting.extract_if(.., |own| is_circle || !needed.contains(&own.0)));
        for _ in 0..ROUNDS {
            let chosen = Vec::from_iter(ready.iter().flat_map(|own| inliner.chosen_calls(own.0)));
            if chosen.is_empty() {
                break;
            }
            chosen.iter().for_each(|call| call.add_attribute(AttributeLoc::Function, always));
            edit::inline_marked_calls(module);
        }
    }
    inliner.forced.iter().for_each(|callee| callee.add_attribute(AttributeLoc::Function, always));
}

impl<'ctx> Inliner<'ctx> {
    /// The other functions that may end up in this one.
    fn reach(&mut self, caller: FunctionValue<'ctx>) -> HashSet<FunctionValue<'ctx>> {
        let (mut reached, mut pending) = (HashSet::new(), vec![caller]);
        while let Some(function) = pending.pop() {
            for call in calls(function) {
                let Role { is_accessor, is_helper } = self.role_at(caller, call);
                let callee = call.get_called_fn_value().filter(|_| is_accessor || is_helper);
                pending.extend(callee.filter(|&callee| reached.insert(callee)));
            }
        }
        reached
    }

    fn chosen_calls(&mut self, caller: FunctionValue<'ctx>) -> Vec<CallSiteValue<'ctx>> {
        let roles = Vec::from_iter(calls(caller).map(|call| (call, self.role_at(caller, call))));
        let mut chosen = Vec::from_iter(roles.iter().filter(|own| own.1.is_accessor).map(|own| own.0));
        if roles.iter().all(|own| own.1.is_accessor || !own.1.is_helper) || is_longer(caller, MAX_HOST) {
            return chosen;
        }
        let snapshot = Snapshot::of(caller);
        let cfg = Cfg::of(&snapshot.function);
        for (id, looped) in cfg.loops.iter().enumerate() {
            let values = |own_only: bool| {
                let blocks = looped.blocks.iter().filter(|&&block| cfg.may_return[block]);
                let blocks = blocks.filter(|&&block| !own_only || cfg.loop_of[block] == Some(id));
                Vec::from_iter(blocks.flat_map(|&block| snapshot.function.blocks[block].instructions.iter().copied()))
            };
            if values(false).into_iter().all(|value| self.suits_a_region(caller, &snapshot, value)) {
                let own = values(true).into_iter().filter_map(|value| edit::call_site(snapshot.instruction(value)?));
                chosen.extend(own.filter(|&call| self.role_at(caller, call).is_helper));
            }
        }
        chosen
    }

    fn suits_a_region(&mut self, host: FunctionValue<'ctx>, snapshot: &Snapshot<'ctx>, id: ValueId) -> bool {
        match &snapshot.function.values[id] {
            call @ Value { def: Def::Call(_), .. } => {
                call.intrinsic().is_some()
                    || classify(&snapshot.function, call).is_some()
                    || (snapshot.instruction(id).and_then(edit::call_site))
                        .is_some_and(|call| self.role_at(host, call).is_helper)
            }
            other => other.def != Def::Ordered,
        }
    }

    fn role_at(&mut self, caller: FunctionValue<'ctx>, call: CallSiteValue<'ctx>) -> Role {
        let refusal = call.get_enum_attribute(AttributeLoc::Function, Attribute::get_named_enum_kind_id("noinline"));
        match call.get_called_fn_value().filter(|&callee| callee != caller && refusal.is_none()) {
            Some(callee) if self.forced.contains(&callee) => Role { is_accessor: true, ..self.role(callee) },
            Some(callee) if may_merge(caller, callee) => self.role(callee),
            _ => Role::default(),
        }
    }

    fn role(&mut self, callee: FunctionValue<'ctx>) -> Role {
        if let Some(&known) = self.roles.get(&callee) {
            return known;
        }
        let may_be_replaced =
            matches!(callee.get_linkage(), Linkage::WeakAny | Linkage::LinkOnceAny | Linkage::ExternalWeak);
        let is_unfit = callee.count_basic_blocks() == 0 || may_be_replaced || has_attribute(callee, "strictfp");
        self.roles.insert(callee, Role::default());
        if is_unfit || is_longer(callee, MAX_HELPER) {
            return Role::default();
        }
        let snapshot = Snapshot::of(callee);
        let (function, cfg) = (&snapshot.function, Cfg::of(&snapshot.function));
        let frame = function.values.iter().map(|value| match value.def {
            _ if value.intrinsic().is_some_and(|name| FRAME_INTRINSICS.iter().any(|own| name.starts_with(own))) => {
                MAX_HELPER_FRAME + 1
            }
            Def::Alloca { bytes: 0 } => MAX_HELPER_FRAME + 1,
            Def::Alloca { bytes } => bytes,
            _ => 0,
        });
        let frame: i64 = frame.sum();
        let is_accessor = frame <= MAX_ACCESSOR_FRAME && cfg.loops.is_empty() && !is_longer(callee, MAX_ACCESSOR);
        // A function that calls itself meets this, and so is no helper.
        self.roles.insert(callee, Role { is_accessor, is_helper: false });
        let blocks = cfg.order.iter().filter(|&&block| cfg.may_return[block]);
        let is_helper = self.forms == Forms::All
            && frame <= MAX_HELPER_FRAME
            && self.marked.of(callee) == Marks::default()
            && !calls(callee).any(|call| call.get_called_fn_value() == Some(callee))
            && (blocks.flat_map(|&block| &function.blocks[block].instructions))
                .all(|&value| self.suits_a_region(callee, &snapshot, value));
        self.roles.insert(callee, Role { is_accessor, is_helper });
        Role { is_accessor, is_helper }
    }
}

fn is_longer(function: FunctionValue, instructions: usize) -> bool {
    function.get_basic_blocks().into_iter().flat_map(|block| block.get_instructions()).nth(instructions).is_some()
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

pub fn calls(function: FunctionValue) -> impl Iterator<Item = CallSiteValue> {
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
