//! Gives each loop of a nest one place to go on from. Only the mirror of the function changes.
//!
//! An edge on which the data leaves a factorisation is made to end the program, as a failed check does. New code never
//! takes it, but has the original resume a little earlier.

use super::region::{Region, screen_values};
use crate::iterations::affine::Evaluator;
use crate::llvm::cfg::{Cfg, LoopId};
use crate::llvm::ir::{Block, BlockId, Def, End, Function, Ty, Value, ValueId};
use crate::normalize::Forms;
use polyopt_model::Type;
use std::collections::BTreeSet;

type Edge = (BlockId, BlockId);

/// `None` if there is nothing to change. Blocks and values keep their numbers.
pub fn simplified(function: &Function, cfg: &Cfg, nest: LoopId) -> Option<Function> {
    screen_values(function, &cfg.loops[nest].blocks).ok()?;
    let (mut mirror, header) = (None, cfg.loops[nest].header);
    for (from, to) in side_edges(function, cfg, nest) {
        let mirror = mirror.get_or_insert_with(|| function.clone());
        let dead = add_block(mirror, End::Dead, Vec::new());
        // An empty block would say that the edge is never taken.
        add_value(mirror, Some(dead), Ty::Void, Def::Undefined);
        redirect(mirror, (from, to), dead);
    }
    let pruned = mirror.as_mut().map(drop_lost_edges);
    let cfg = pruned.as_ref().unwrap_or(cfg);
    let nest = cfg.loop_headed_by(header)?;
    for id in (0..cfg.loops.len()).filter(|&id| id != nest && cfg.contains(nest, cfg.loops[id].header)) {
        let exits = cfg.exits(id);
        if exits.iter().any(|exit| exit.1 != exits[0].1)
            && exits.iter().all(|exit| cfg.loop_of[exit.1] == cfg.loops[id].parent)
        {
            unify(mirror.get_or_insert_with(|| function.clone()), &exits);
        }
    }
    mirror
}

/// The edges on data that leave a nest, or that skip the bulk of an iteration for what earlier ones have computed.
fn side_edges(function: &Function, cfg: &Cfg, nest: LoopId) -> Vec<Edge> {
    let region = Region::of_loop(function, cfg, nest);
    if !region.is_resumable() {
        return Vec::new();
    }
    let deepest =
        Vec::from_iter(region.blocks.iter().copied().filter(|&block| region.depth(block) == region.most_loops()));
    let leads_to_bulk =
        |block: BlockId| cfg.predecessors[block].len() == 1 && deepest.iter().all(|&own| cfg.dominates(block, own));
    let mut edges = cfg.exits(nest);
    for &from in region.blocks.iter().filter(|&&block| cfg.loop_of[block] == Some(nest)) {
        if let (End::Branch(test), &[first, second]) = (function.blocks[from].end, &cfg.successors[from][..])
            && leads_to_bulk(first) != leads_to_bulk(second)
            && [first, second].iter().all(|&next| cfg.contains(nest, next))
            && reads_results(&region, test)
        {
            edges.push((from, if leads_to_bulk(first) { second } else { first }));
        }
    }
    if edges.len() < 2 {
        return Vec::new();
    }
    let mut values = Evaluator::new(&region, Forms::All);
    edges.retain(
        |edge| matches!(function.blocks[edge.0].end, End::Branch(test) if values.affine_branch(test).is_none()),
    );
    edges
}

/// Whether a value comes from an array that the region stores to.
fn reads_results(region: &Region, value: ValueId) -> bool {
    let function = region.function;
    // The array of a load or a store, or the table that its row comes from.
    let origin = |access: ValueId| {
        let below = |&access: &ValueId| {
            let own = &function.values[access];
            matches!(own.def, Def::Load { .. } | Def::Store { .. })
                .then(|| own.operands.last().map(|&pointer| function.root(pointer)))?
        };
        std::iter::successors(below(&access), |root| below(root).filter(|_| region.block_of(*root).is_some())).last()
    };
    let written = BTreeSet::from_iter(
        region.instructions().filter(|&id| matches!(function.values[id].def, Def::Store { .. })).filter_map(origin),
    );
    region.sources(value).into_iter().filter_map(origin).any(|array| written.contains(&array))
}

/// Takes from the phis what no longer reaches them.
fn drop_lost_edges(function: &mut Function) -> Cfg {
    let cfg = Cfg::of(function);
    for value in function.values.iter_mut().filter(|value| value.is_phi()) {
        let before = value.block.map_or(&[][..], |block| &cfg.predecessors[block]);
        let (operands, blocks) = value.incoming().filter(|(_, from)| before.contains(from)).unzip();
        (value.operands, value.def) = (operands, Def::Phi(blocks));
    }
    cfg
}

/// Leads a loop's exits into one block. A chain of branches then goes on to where each went.
fn unify(function: &mut Function, exits: &[Edge]) {
    let targets = Vec::from_iter(BTreeSet::from_iter(exits.iter().map(|exit| exit.1)));
    let links = Vec::from_iter(targets.iter().map(|&target| add_block(function, End::Jump, vec![target])));
    let hub = links[0];
    let add_phi = |function: &mut Function, ty: Ty, operands: Vec<ValueId>| {
        let phi = add_value(function, Some(hub), ty, Def::Phi(exits.iter().map(|exit| exit.0).collect()));
        function.values[phi].operands = operands;
        phi
    };
    for (position, (&target, &link)) in targets.iter().zip(&links).enumerate() {
        for phi in Vec::from_iter(function.phis(target)) {
            let (old, ty) = (function.values[phi].clone(), function.values[phi].ty);
            let undefined = add_value(function, None, ty, Def::Undefined);
            let operands =
                exits.iter().map(|&(from, to)| old.incoming_from(from).filter(|_| to == target).unwrap_or(undefined));
            let joined = add_phi(function, ty, operands.collect());
            function.values[joined].name = old.name;
            (function.values[phi].operands, function.values[phi].def) = (vec![joined], Def::Phi(vec![link]));
        }
        if let Some(&next) = links.get(position + 1) {
            // A truth value does not fill its byte, which lanes would have to unpack.
            let ty = Ty::Scalar(Type::Int(32));
            let [no, yes] = [0, 1].map(|bits| add_value(function, None, ty, Def::Constant(bits)));
            let flag =
                add_phi(function, ty, exits.iter().map(|exit| if exit.1 == target { yes } else { no }).collect());
            let test = add_value(
                function,
                Some(link),
                Ty::Scalar(Type::BOOL),
                Def::Compare { predicate: "ne", same_sign: false },
            );
            function.values[test].operands = vec![flag, no];
            let block = &mut function.blocks[link];
            (block.end, block.end_operands, block.successors) = (End::Branch(test), vec![test], vec![target, next]);
        }
    }
    let mut instructions = std::mem::take(&mut function.blocks[hub].instructions);
    instructions.sort_by_key(|&value| !function.values[value].is_phi());
    function.blocks[hub].instructions = instructions;
    exits.iter().for_each(|&exit| redirect(function, exit, hub));
}

fn redirect(function: &mut Function, (from, to): Edge, target: BlockId) {
    function.blocks[from].successors.iter_mut().filter(|next| **next == to).for_each(|next| *next = target);
}

fn add_block(function: &mut Function, end: End, successors: Vec<BlockId>) -> BlockId {
    let (instructions, end_operands, hints, location) = Default::default();
    function.blocks.push(Block { instructions, end, successors, end_operands, hints, location });
    function.blocks.len() - 1
}

fn add_value(function: &mut Function, block: Option<BlockId>, ty: Ty, def: Def) -> ValueId {
    let (id, (name, operands, fast_math, alias_types, location)) = (function.values.len(), Default::default());
    function.values.push(Value { name, ty, def, operands, block, fast_math, alias_types, location });
    block.into_iter().for_each(|block| function.blocks[block].instructions.push(id));
    id
}
