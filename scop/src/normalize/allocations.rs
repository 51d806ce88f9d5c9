//! Allocates once, before a loop, what each iteration allocates and frees again, as Fortran's array temporaries are.

use crate::llvm::cfg::{Cfg, LoopId};
use crate::llvm::edit;
use crate::llvm::ir::{Def, End, Function, ValueId};
use crate::llvm::snapshot::Snapshot;
use crate::regions::calls::screen;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Module;
use inkwell::values::FunctionValue;

/// LLVM's `memory(argmem: readwrite, inaccessiblemem: readwrite, errnomem: readwrite)`, two bits for each.
const OWN_MEMORY: u64 = 0b11_11_11;

/// A `malloc`, and the `free` of its result.
type Pair = [ValueId; 2];

fn calls(function: &Function, id: ValueId, name: &str) -> bool {
    let value = &function.values[id];
    matches!(&value.def, Def::Call(call) if call.is_builtin && call.callee == name) && value.operands.len() == 1
}

/// Those that each iteration of a loop runs from start to end, if nothing else keeps the loop from being a region.
fn pairs(function: &Function, cfg: &Cfg, id: LoopId) -> Option<Vec<Pair>> {
    let (looped, exits) = (&cfg.loops[id], cfg.exits(id));
    let (&[latch], &[(left_from, _)]) = (&looped.latches[..], &exits[..]) else { return None };
    // A check that throws would leave the memory behind.
    let mut successors = looped.blocks.iter().flat_map(|&block| &function.blocks[block].successors);
    successors.find(|&&next| !cfg.contains(id, next) && next != exits[0].1).is_none().then_some(())?;
    let inside = || looped.blocks.iter().flat_map(|&block| function.blocks[block].instructions.iter().copied());
    let always_runs = |call: ValueId| {
        function.values[call].block.is_some_and(|block| {
            cfg.loop_of[block] == Some(id) && cfg.dominates(block, latch) && function.blocks[block].end != End::Invoke
        })
    };
    let frees = inside().filter(|&free| calls(function, free, "free"));
    let pairs = Vec::from_iter(frees.map(|free| [function.values[free].operands[0], free]));
    let is_whole = |&[block, free]: &Pair| calls(function, block, "malloc") && always_runs(block) && always_runs(free);
    let fits = |value| pairs.as_flattened().contains(&value) || screen(function, &function.values[value]).is_ok();
    let is_tested_at_an_end = left_from == latch
        || (left_from == looped.header && pairs.iter().all(|pair| function.values[pair[0]].block != Some(left_from)));
    (!pairs.is_empty() && is_tested_at_an_end && pairs.iter().all(is_whole) && inside().all(fits)).then_some(pairs)
}

fn all_pairs(function: &Function, cfg: &Cfg) -> Vec<(LoopId, Pair)> {
    let of_loop = |id| pairs(function, cfg, id).unwrap_or_default().into_iter().map(move |pair| (id, pair));
    (0..cfg.loops.len()).flat_map(of_loop).collect()
}

/// Moves them out by one loop, where their sizes allow it. Returns whether any has moved.
pub fn hoist<'ctx>(module: &Module<'ctx>, function: FunctionValue<'ctx>) -> bool {
    if module.get_function("free").is_none() {
        return false;
    }
    let before = Snapshot::of(function);
    let found = all_pairs(&before.function, &Cfg::of(&before.function));
    if found.is_empty() {
        return false;
    }
    // No pass has yet told LLVM that these calls leave the sizes alone.
    for call in found.iter().flat_map(|own| own.1).filter_map(|call| edit::call_site(before.instruction(call)?)) {
        for (name, value) in [("memory", OWN_MEMORY), ("nounwind", 0), ("willreturn", 0)] {
            let kind = Attribute::get_named_enum_kind_id(name);
            call.add_attribute(AttributeLoc::Function, module.get_context().create_enum_attribute(kind, value));
        }
    }
    edit::run_passes(function, c"loop-mssa(loop-rotate,licm<no-allowspeculation>),loop-simplify");

    let snapshot = Snapshot::of(function);
    let (mirror, cfg) = (&snapshot.function, Cfg::of(&snapshot.function));
    let hoist = |(id, [block, free]): (LoopId, Pair)| {
        let (size, preheader) = (&mirror.values[mirror.values[block].operands[0]], cfg.preheader(id));
        let (left_from, exit) = cfg.exits(id)[0];
        let is_fixed = size.block.is_none_or(|own| !cfg.contains(id, own));
        let is_plain = cfg.loops[id].latches == [left_from] && mirror.blocks[preheader].end == End::Jump;
        let after = mirror.blocks[exit].instructions.iter().find(|&&value| !mirror.values[value].is_phi());
        let after = after.map_or(snapshot.blocks[exit].get_terminator(), |&value| snapshot.instruction(value));
        (is_fixed && is_plain && cfg.predecessors[exit].len() == 1).then_some(())?;
        let (block, free, after) = (snapshot.instruction(block)?, snapshot.instruction(free)?, after?);
        edit::move_to_end(block, snapshot.blocks[preheader]);
        edit::move_before(free, after);
        Some(())
    };
    all_pairs(mirror, &cfg).into_iter().filter_map(hoist).count() > 0
}
