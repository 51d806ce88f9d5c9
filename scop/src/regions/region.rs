//! Candidate regions: runs of loop nests with one way in and one way out.

use super::calls::{Callee, classify, screen};
use crate::llvm::cfg::{Cfg, LoopId};
use crate::llvm::ir::{BlockId, End, Function, ValueId};
use crate::reason::{Reason, Result};
use polyopt_model::{Index, Var};
use std::collections::{BTreeSet, HashMap};

const MAX_DEPTH: usize = 8;
const MAX_INSTRUCTIONS: usize = 5000;
const MAX_NESTS: usize = 16;
/// Steps, rows and columns.
const FACTORISATION_DEPTH: usize = 3;
/// A deeper nest may well spend the budget, and should not do so twice.
const MAX_DEPTH_IN_RUNS: usize = 6;
/// How many branches above a nest a region may begin, to take in the nests that follow it.
const MAX_CLIMB: usize = 4;

/// Begins at the terminator of `entry` and ends after the phis of `exit`.
pub struct Region<'a> {
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub entry: BlockId,
    pub exit: BlockId,
    /// In order, without `entry` and `exit`.
    pub blocks: Vec<BlockId>,
    /// Data may end its outermost loop.
    pub may_end_on_data: bool,
    /// Where each instruction stands among all of the region's.
    places: HashMap<ValueId, i64>,
}

/// The places of one block: its instructions' are even, so that something can go after each.
const BLOCK_PLACES: i64 = 8 * MAX_INSTRUCTIONS as i64;

impl<'a> Region<'a> {
    fn new(function: &'a Function, cfg: &'a Cfg, entry: BlockId, exit: BlockId, blocks: Vec<BlockId>) -> Region<'a> {
        let mut region = Region { function, cfg, entry, exit, blocks, may_end_on_data: false, places: HashMap::new() };
        for &block in &region.blocks {
            let start = region.start_of(block);
            for (&value, position) in function.blocks[block].instructions.iter().zip(1..) {
                region.places.insert(value, if function.values[value].is_phi() { start } else { start + 2 * position });
            }
        }
        region
    }

    /// The nest alone.
    pub fn of_nest(function: &'a Function, cfg: &'a Cfg, nest: LoopId) -> Result<Region<'a>> {
        screen_blocks(function, cfg, &cfg.loops[nest].blocks)?;
        let entry = cfg.preheader(nest);
        let (exit, blocks) = cfg.meeting_points(entry).next().ok_or(Reason::Exits)?;
        Ok(Region::new(function, cfg, entry, exit, blocks))
    }

    pub fn ending_on_data(self) -> Region<'a> {
        Region { may_end_on_data: true, ..self }
    }

    /// A loop with whatever exits, which is good only for a look at its values.
    pub(super) fn of_loop(function: &'a Function, cfg: &'a Cfg, id: LoopId) -> Region<'a> {
        Region::new(function, cfg, cfg.preheader(id), cfg.loops[id].header, cfg.loops[id].blocks.clone())
    }

    /// The longest run of nests that begins with `nest`, if it has more than one. It has no block that is `taken`.
    pub fn of_run(function: &'a Function, cfg: &'a Cfg, nest: LoopId, taken: &BTreeSet<BlockId>) -> Option<Region<'a>> {
        let first = cfg.preheader(nest);
        let entries = std::iter::successors(Some(first), |&block| (block != 0).then(|| cfg.idom[block]));
        let mut best: Option<Region> = None;
        for entry in
            entries.take(MAX_CLIMB).take_while(|&b| cfg.loop_of[b] == cfg.loop_of[first] && !taken.contains(&b))
        {
            let mut blocks = Vec::new();
            for (exit, passed) in cfg.meeting_points(entry) {
                blocks.extend(passed);
                let region = Region::new(function, cfg, entry, exit, blocks.clone());
                let nests = region.nests();
                let is_closed = blocks.iter().all(|&block| cfg.dominates(entry, block) && !taken.contains(&block));
                let is_run = nests.first().is_none_or(|&id| id == nest) && region.follow_each_other(&nests);
                let can_enter = matches!(function.blocks[entry].end, End::Jump | End::Branch(_));
                // One `memset` of a whole matrix would hide the matrix's rows.
                let moves_memory = region.instructions().map(|id| &function.values[id]).any(|value| {
                    value.block.is_some_and(|block| region.depth(block) == 0)
                        && matches!(classify(function, value), Some(Callee::Fill | Callee::Copy { .. }))
                });
                if !is_closed
                    || moves_memory
                    || !is_run
                    || !can_enter
                    || nests.len() > MAX_NESTS
                    || blocks.iter().any(|&block| region.depth(block) > MAX_DEPTH_IN_RUNS)
                    || screen_blocks(function, cfg, &blocks).is_err()
                {
                    break;
                }
                if nests.len() > best.as_ref().map_or(1, |best| best.nests().len()) {
                    best = Some(region);
                }
                blocks.push(exit);
            }
        }
        best
    }

    /// Alternatives, such as the copies that loop unswitching makes, are better off as regions of their own.
    fn follow_each_other(&self, nests: &[LoopId]) -> bool {
        nests.windows(2).all(|pair| {
            let mut reached = vec![self.cfg.loops[pair[0]].header];
            for block in &self.blocks {
                if reached.contains(block) {
                    reached.extend(&self.cfg.successors[*block]);
                }
            }
            reached.contains(&self.cfg.loops[pair[1]].header)
        })
    }

    /// The outermost loops.
    pub fn nests(&self) -> Vec<LoopId> {
        let headed = self.blocks.iter().filter_map(|&block| self.cfg.loop_headed_by(block));
        headed.filter(|&id| self.cfg.loops[id].parent == self.cfg.loop_of[self.entry]).collect()
    }

    /// That lie inside each other.
    pub fn most_loops(&self) -> usize {
        self.blocks.iter().map(|&block| self.depth(block)).max().unwrap_or(0)
    }

    /// Whether it is one nest of the depth of a factorisation, so that the original may take over in the middle.
    pub fn is_resumable(&self) -> bool {
        self.most_loops() == FACTORISATION_DEPTH
            && matches!(self.nests()[..], [nest] if self.cfg.loops[nest].blocks.len() == self.blocks.len())
    }

    /// A value, and all in the region that it is computed from.
    pub fn sources(&self, value: ValueId) -> BTreeSet<ValueId> {
        let (mut pending, mut seen) = (vec![value], BTreeSet::new());
        while let Some(value) = pending.pop() {
            if self.block_of(value).is_some() && seen.insert(value) {
                pending.extend(&self.function.values[value].operands);
            }
        }
        seen
    }

    pub fn has_block(&self, block: BlockId) -> bool {
        self.blocks.binary_search_by_key(&self.cfg.rank[block], |&b| self.cfg.rank[b]).is_ok()
    }

    /// The block of a value that is computed inside the region.
    pub fn block_of(&self, value: ValueId) -> Option<BlockId> {
        self.function.values[value].block.filter(|_| self.places.contains_key(&value))
    }

    pub fn instructions(&self) -> impl Iterator<Item = ValueId> {
        self.blocks.iter().flat_map(|&block| self.function.blocks[block].instructions.iter().copied())
    }

    /// The values that are needed after the region: the phis of its exit, and what it computes for later blocks.
    pub fn live_outs(&self) -> Result<Vec<ValueId>> {
        let function = self.function;
        let mut after = vec![false; function.blocks.len()];
        let mut pending = vec![self.exit];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut after[block], true) && block != self.entry {
                pending.extend(&function.blocks[block].successors);
            }
        }
        let mut live: Vec<_> = function.phis(self.exit).collect();
        for (id, block) in function.blocks.iter().enumerate() {
            let in_instructions = block.instructions.iter().flat_map(|&user| match &function.values[user] {
                phi if phi.is_phi() => phi.incoming().collect::<Vec<_>>(),
                user => user.operands.iter().map(|&operand| (operand, id)).collect(),
            });
            for (value, used_in) in in_instructions.chain(block.end_operands.iter().map(|&operand| (operand, id))) {
                if after[used_in] && self.block_of(value).is_some() && !live.contains(&value) {
                    live.push(value);
                }
                if after[used_in] && self.block_of(value).is_some() && !self.cfg.dominates(self.exit, used_in) {
                    return Err(Reason::ControlFlow.into());
                }
            }
        }
        Ok(live)
    }

    /// The number of the region's loops around a block.
    pub fn depth(&self, block: BlockId) -> usize {
        self.cfg.depth(block) - self.cfg.depth(self.entry)
    }

    /// Counts the loop's iterations from 0.
    pub fn counter(&self, id: LoopId) -> Var {
        Var::Counter(self.depth(self.cfg.loops[id].header) - 1)
    }

    pub fn start_of(&self, block: BlockId) -> i64 {
        (self.cfg.rank[block] - self.cfg.rank[self.entry]) as i64 * BLOCK_PLACES
    }

    /// After the block's instructions, with room to spare before the next block.
    pub fn end_of(&self, block: BlockId) -> i64 {
        self.start_of(block) + BLOCK_PLACES / 2
    }

    /// After what the block hands to the phis of its successors.
    pub fn branch_of(&self, block: BlockId) -> i64 {
        self.end_of(block) + BLOCK_PLACES / 4
    }

    /// Whether a block ends in a check that may end the program.
    pub fn aborts(&self, block: BlockId) -> bool {
        self.cfg.successors[block].len() < self.function.blocks[block].successors.len()
    }

    pub fn place(&self, value: ValueId) -> i64 {
        self.places.get(&value).copied().unwrap_or(0)
    }

    /// When a place in a block is reached, as [`polyopt_model::Statement::time`] has it.
    pub fn time(&self, block: BlockId, place: i64) -> Vec<Index> {
        let loops = self.cfg.loops_around(block).into_iter().skip(self.cfg.depth(self.entry));
        let steps = loops.flat_map(|id| [self.start_of(self.cfg.loops[id].header).into(), self.counter(id).into()]);
        steps.chain([place.into()]).collect()
    }
}

/// Rejects blocks with an instruction that no region can hold, or with too many.
pub fn screen_values(function: &Function, blocks: &[BlockId]) -> Result<()> {
    let values = || blocks.iter().flat_map(|&block| &function.blocks[block].instructions);
    values().try_for_each(|&value| screen(function, &function.values[value]))?;
    if values().count() > MAX_INSTRUCTIONS { Err(Reason::Budget("5000 instructions").into()) } else { Ok(()) }
}

/// The tests that need no analysis.
fn screen_blocks(function: &Function, cfg: &Cfg, blocks: &[BlockId]) -> Result<()> {
    screen_values(function, blocks)?;
    let outside = blocks.iter().map(|&block| cfg.depth(block) - usize::from(cfg.loop_headed_by(block).is_some())).min();
    for &block in blocks {
        let here = &function.blocks[block];
        let jumps_back =
            cfg.successors[block].iter().any(|&next| cfg.rank[next] <= cfg.rank[block] && !cfg.dominates(next, block));
        if jumps_back || !matches!(here.end, End::Jump | End::Branch(_)) {
            return Err(Reason::ControlFlow.at(&here.location));
        }
        if here.hints.hands_off {
            return Err(Reason::Pragma.at(&here.location));
        }
        let Some(id) = cfg.loop_headed_by(block) else { continue };
        if cfg.depth(block) > outside.unwrap_or(0) + MAX_DEPTH {
            return Err(Reason::Budget("8 nested loops").at(&here.location));
        }
        let preheader = &function.blocks[cfg.preheader(id)];
        if cfg.loops[id].latches.len() != 1 || cfg.predecessors[block].len() != 2 || preheader.end != End::Jump {
            return Err(Reason::ControlFlow.at(&here.location));
        }
        let exits = cfg.exits(id);
        let is_only_exit = |to: BlockId| to == exits[0].1 && cfg.loop_of[to] == cfg.loops[id].parent;
        if exits.is_empty() || !exits.iter().all(|&(_, to)| is_only_exit(to)) {
            return Err(Reason::Exits.at(&here.location));
        }
    }
    Ok(())
}
