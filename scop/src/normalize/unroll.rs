//! Unrolls the loops that hide which array an access goes to, and those that are too short to be worth a dimension.

use crate::llvm::cfg::{Cfg, LoopId};
use crate::llvm::edit::{self, Unrolling};
use crate::llvm::ir::{Def, End, Function, Value, ValueId};
use crate::llvm::snapshot::Snapshot;
use crate::regions::region::screen_values;
use inkwell::values::FunctionValue;
use polyopt_model::{Binary, Type};

/// Buffers that take turns, and the instructions of all copies of their loop.
const MAX_PERIOD: usize = 4;
const MAX_UNROLLED_INSTRUCTIONS: usize = 1500;
/// Iterations of a loop over the coordinates of a point or the channels of a pixel, and the bytes of their array.
const MAX_SHORT_TRIPS: i64 = 5;
const MAX_SHORT_ARRAY_BYTES: i64 = 32;
/// Of a window: 5 × 5, or 3 × 3 × 3.
const MAX_SHORT_TERMS: i64 = 27;

/// Returns whether it changed anything.
pub fn unroll(function: FunctionValue) -> bool {
    let snapshot = Snapshot::of(function);
    let (mirror, cfg) = (&snapshot.function, Cfg::of(&snapshot.function));
    let mut is_marked = false;
    for (id, looped) in cfg.loops.iter().enumerate() {
        let [latch] = looped.latches[..] else { continue };
        let size: usize = looped.blocks.iter().map(|&block| mirror.blocks[block].instructions.len()).sum();
        let wanted = match cfg.children(Some(id)).is_empty() {
            true => trips(mirror, &cfg, id)
                .filter(|_| walks_a_short_array(mirror, &cfg, id) || is_in_a_short_sum(mirror, &cfg, id))
                .map(|_| Unrolling::Full),
            false => {
                period(mirror, &cfg, id).filter(|period| period * size <= MAX_UNROLLED_INSTRUCTIONS).map(Unrolling::By)
            }
        };
        let may_be_a_region = || screen_values(mirror, &looped.blocks).is_ok();
        if let Some(unrolling) = wanted.filter(|_| !mirror.blocks[latch].hints.is_directed && may_be_a_region()) {
            edit::ask_to_unroll(snapshot.blocks[latch], unrolling);
            is_marked = true;
        }
    }
    if is_marked {
        edit::run_passes(function, c"loop-unroll<no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=0>");
    }
    is_marked && Snapshot::of(function).function.values.len() != mirror.values.len()
}

/// Pointers that a time loop exchanges in memory, as members of an object, become variables while it runs.
pub fn promote_exchanged_pointers(function: FunctionValue) {
    let mirror = Snapshot::of(function).function;
    let (values, cfg) = (&mirror.values, Cfg::of(&mirror));
    let exchanges = |id: LoopId| {
        let is_fixed =
            |pointer: ValueId| values[mirror.root(pointer)].block.is_none_or(|block| !cfg.contains(id, block));
        let moves_a_pointer = |store: &&Value| {
            matches!((&store.def, &store.operands[..]), (Def::Store { .. }, &[stored, to])
                if values[stored].scalar() == Some(Type::Pointer) && matches!(values[stored].def, Def::Load { .. }) && is_fixed(to))
        };
        own_values(&mirror, &cfg, id).filter(moves_a_pointer).count() > 1
    };
    if (0..cfg.loops.len()).any(|id| {
        !cfg.children(Some(id)).is_empty() && exchanges(id) && screen_values(&mirror, &cfg.loops[id].blocks).is_ok()
    }) {
        edit::run_passes(function, c"loop-mssa(licm,loop-rotate,licm),instsimplify,loop-simplify");
    }
}

fn own_values<'a>(function: &'a Function, cfg: &'a Cfg, id: LoopId) -> impl Iterator<Item = &'a Value> {
    let blocks = cfg.loops[id].blocks.iter().filter(move |&&block| cfg.loop_of[block] == Some(id));
    blocks.flat_map(|&block| &function.blocks[block].instructions).map(|&value| &function.values[value])
}

/// After how many iterations a loop is back at the same buffers, if it exchanges any.
fn period(function: &Function, cfg: &Cfg, id: LoopId) -> Option<usize> {
    let (values, header) = (&function.values, cfg.loops[id].header);
    let next = |&phi: &ValueId| {
        values[phi].incoming_from(cfg.loops[id].latches[0]).filter(|_| values[phi].block == Some(header))
    };
    let has_constant =
        |value: &Value, wanted: i64| value.operands.iter().any(|&operand| values[operand].constant() == Some(wanted));
    let is_binary = |value: &Value, wanted: Binary| matches!(value.def, Def::Binary { op, .. } if op == wanted);
    let chooses_pointers = own_values(function, cfg, id).any(|value| {
        value.scalar() == Some(Type::Pointer)
            && (value.def == Def::Select || (value.is_phi() && value.block != Some(header)))
    });
    let of_phi = |phi: ValueId| {
        let (update, turns) = (&values[next(&phi)?], std::iter::successors(next(&phi), next));
        let toggles = update.operands.last() == Some(&phi) && is_binary(update, Binary::Sub) && has_constant(update, 1);
        let flips = update.operands.contains(&phi)
            && is_binary(update, Binary::Xor)
            && (has_constant(update, 1) || has_constant(update, -1));
        let is_parity = |user: &Value| {
            user.operands.first() == Some(&phi)
                && [(Binary::And, 1), (Binary::SRem, 2), (Binary::URem, 2)]
                    .iter()
                    .any(|&(op, by)| is_binary(user, op) && has_constant(user, by))
        };
        let steps_by_one = is_binary(update, Binary::Add) && has_constant(update, 1);
        if toggles || flips || (chooses_pointers && steps_by_one && own_values(function, cfg, id).any(is_parity)) {
            return Some(2);
        }
        let length = turns.take(MAX_PERIOD).position(|other| other == phi)? + 1;
        (length > 1 && values[phi].scalar() == Some(Type::Pointer)).then_some(length)
    };
    function.phis(header).filter_map(of_phi).max()
}

/// Those of a loop that is tested at its top, and counts by one between two constants.
fn trips(function: &Function, cfg: &Cfg, id: LoopId) -> Option<i64> {
    let (values, looped) = (&function.values, &cfg.loops[id]);
    let End::Branch(test) = function.blocks[looped.header].end else { return None };
    let (Def::Compare { predicate: predicate @ ("slt" | "ult" | "sle" | "ule"), .. }, &[counter, bound]) =
        (&values[test].def, &values[test].operands[..])
    else {
        return None;
    };
    let first = values[values[counter].incoming_from(cfg.preheader(id))?].constant()?;
    let trips = values[bound].constant()?.checked_sub(first)?.checked_add(predicate.ends_with('e').into())?;
    (values[counter].block == Some(looped.header) && looped.parent.is_some())
        .then_some(trips)
        .filter(|trips| (1..=MAX_SHORT_TRIPS).contains(trips))
}

/// Unrolled, a tiny local array becomes scalars.
fn walks_a_short_array(function: &Function, cfg: &Cfg, id: LoopId) -> bool {
    own_values(function, cfg, id).any(|value| {
        matches!(value.def, Def::Offset { .. })
            && value.operands[1..].iter().any(|&index| function.values[index].constant().is_none())
            && matches!(
                function.values[function.root(value.operands[0])].def,
                Def::Alloca { bytes: 1..=MAX_SHORT_ARRAY_BYTES }
            )
    })
}

/// Whether it is part of a sum over a small window. Unrolled, all of that is one expression.
fn is_in_a_short_sum(function: &Function, cfg: &Cfg, id: LoopId) -> bool {
    let only_computes = |&id: &LoopId| {
        let mut values = cfg.loops[id]
            .blocks
            .iter()
            .flat_map(|&block| &function.blocks[block].instructions)
            .map(|&value| &function.values[value]);
        values.all(|value| {
            !matches!(value.def, Def::Store { .. }) && !value.intrinsic().is_some_and(|name| name.starts_with("mem"))
        })
    };
    let sum = std::iter::successors(Some(id), |&id| cfg.loops[id].parent).take_while(only_computes);
    sum.map(|id| trips(function, cfg, id))
        .product::<Option<i64>>()
        .is_some_and(|terms| (2..=MAX_SHORT_TERMS).contains(&terms))
}
