//! Dominators, natural loops, and an order of blocks in which each loop is contiguous.

use super::ir::{BlockId, End, Function};
use std::collections::BTreeSet;

pub type LoopId = usize;

pub struct Loop {
    pub header: BlockId,
    pub latches: Vec<BlockId>,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: usize,
    /// In order, those of inner loops included.
    pub blocks: Vec<BlockId>,
}

pub struct Cfg {
    /// The reachable blocks. Only back edges lead to earlier ones, if the graph is reducible.
    pub order: Vec<BlockId>,
    pub rank: Vec<usize>,
    pub predecessors: Vec<Vec<BlockId>>,
    /// Without the edges that can only end in an abort or an exception, such as a failed bounds check's.
    pub successors: Vec<Vec<BlockId>>,
    /// False for the blocks behind those edges.
    pub may_return: Vec<bool>,
    pub idom: Vec<BlockId>,
    /// Outer loops come before their inner loops.
    pub loops: Vec<Loop>,
    pub loop_of: Vec<Option<LoopId>>,
}

const UNREACHED: usize = usize::MAX;

impl Cfg {
    pub fn of(function: &Function) -> Cfg {
        let count = function.blocks.len();
        let mut cfg = Cfg {
            order: Vec::new(),
            rank: Vec::new(),
            predecessors: vec![Vec::new(); count],
            successors: function.blocks.iter().map(|block| block.successors.clone()).collect(),
            may_return: vec![false; count],
            idom: vec![UNREACHED; count],
            loops: Vec::new(),
            loop_of: vec![None; count],
        };
        cfg.set_order(reverse_postorder(&cfg.successors));
        for &block in &cfg.order {
            cfg.successors[block].dedup();
            cfg.successors[block].iter().for_each(|&next| cfg.predecessors[next].push(block));
        }
        cfg.find_dominators();
        cfg.find_loops();
        cfg.drop_error_edges(function);
        cfg
    }

    fn set_order(&mut self, order: Vec<BlockId>) {
        self.rank = vec![UNREACHED; self.idom.len()];
        order.iter().enumerate().for_each(|(rank, &block)| self.rank[block] = rank);
        self.order = order;
    }

    fn find_dominators(&mut self) {
        self.idom[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                let known = self.predecessors[block].iter().copied().filter(|&from| self.idom[from] != UNREACHED);
                let idom = known.reduce(|a, b| self.common_dominator(a, b)).unwrap_or(0);
                changed |= std::mem::replace(&mut self.idom[block], idom) != idom;
            }
        }
    }

    pub fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            if self.rank[a] > self.rank[b] { a = self.idom[a] } else { b = self.idom[b] }
        }
        a
    }

    pub fn dominates(&self, above: BlockId, mut below: BlockId) -> bool {
        while self.rank[below] > self.rank[above] && self.rank[below] != UNREACHED {
            below = self.idom[below];
        }
        above == below
    }

    fn find_loops(&mut self) {
        for header in self.order.clone() {
            let latches: Vec<_> =
                self.predecessors[header].iter().copied().filter(|&b| self.dominates(header, b)).collect();
            if latches.is_empty() {
                continue;
            }
            let (id, parent) = (self.loops.len(), self.loop_of[header]);
            self.loop_of[header] = Some(id);
            let mut pending = latches.clone();
            while let Some(block) = pending.pop() {
                if self.loop_of[block].replace(id) != Some(id) {
                    pending.extend(&self.predecessors[block]);
                }
            }
            let depth = parent.map_or(1, |parent| self.loops[parent].depth + 1);
            self.loops.push(Loop { header, latches, parent, depth, blocks: Vec::new() });
        }
        let mut order = self.order.clone();
        order.sort_by_cached_key(|&block| {
            let headers = self.loops_around(block).into_iter().map(|id| self.rank[self.loops[id].header]);
            headers.chain([self.rank[block]]).collect::<Vec<_>>()
        });
        for &block in &order {
            self.loops_around(block).into_iter().for_each(|id| self.loops[id].blocks.push(block));
        }
        self.set_order(order);
    }

    fn drop_error_edges(&mut self, function: &Function) {
        let mut doomed = vec![false; self.idom.len()];
        for &block in self.order.iter().rev() {
            let next = &self.successors[block];
            // A `throw` is a call that never returns, whoever catches it.
            let throws = function.blocks[block].end == End::Invoke && doomed[next[0]];
            doomed[block] = function.blocks[block].end == End::Dead
                || throws
                || (!next.is_empty() && next.iter().all(|&n| doomed[n]));
        }
        // A loop that is followed by `exit(0)` must keep one way out.
        for id in 0..self.loops.len() {
            let exits = self.exits(id);
            if exits.iter().all(|&(_, to)| doomed[to]) {
                let at_latch = exits.iter().find(|(from, _)| self.loops[id].latches.contains(from));
                at_latch.or(exits.first()).into_iter().for_each(|&(_, to)| doomed[to] = false);
            }
        }
        for &block in &self.order {
            if self.successors[block].iter().any(|&next| !doomed[next]) {
                self.successors[block].retain(|&next| !doomed[next]);
            }
        }
        reverse_postorder(&self.successors).into_iter().for_each(|block| self.may_return[block] = true);
    }

    /// The blocks to which an edge leads back that is no natural loop's, outside all natural loops.
    pub fn irreducible_headers(&self) -> BTreeSet<BlockId> {
        let edges = self.order.iter().flat_map(|&from| self.successors[from].iter().map(move |&to| (from, to)));
        let back = edges.filter(|&(from, to)| self.rank[to] <= self.rank[from] && !self.dominates(to, from));
        back.map(|edge| edge.1).filter(|&to| self.loop_of[to].is_none()).collect()
    }

    /// Outermost first.
    pub fn loops_around(&self, block: BlockId) -> Vec<LoopId> {
        let mut loops: Vec<_> = std::iter::successors(self.loop_of[block], |&id| self.loops[id].parent).collect();
        loops.reverse();
        loops
    }

    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        let first = self.rank[self.loops[id].header];
        (first..first + self.loops[id].blocks.len()).contains(&self.rank[block])
    }

    pub fn depth(&self, block: BlockId) -> usize {
        self.loop_of[block].map_or(0, |id| self.loops[id].depth)
    }

    pub fn loop_headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.loop_of[block].filter(|&id| self.loops[id].header == block)
    }

    pub fn children(&self, parent: Option<LoopId>) -> Vec<LoopId> {
        let mut children: Vec<_> = (0..self.loops.len()).filter(|&id| self.loops[id].parent == parent).collect();
        children.sort_by_key(|&id| self.rank[self.loops[id].header]);
        children
    }

    /// The block from which a loop in simplified form is entered.
    pub fn preheader(&self, id: LoopId) -> BlockId {
        self.idom[self.loops[id].header]
    }

    pub fn exits(&self, id: LoopId) -> Vec<(BlockId, BlockId)> {
        let edges =
            self.loops[id].blocks.iter().flat_map(|&from| self.successors[from].iter().map(move |&to| (from, to)));
        edges.filter(|&(_, to)| !self.contains(id, to)).collect()
    }

    /// Walks on from `start` and yields each block of the same loop that all paths from `start` go through,
    /// together with the blocks passed since the one before.
    pub fn meeting_points(&self, start: BlockId) -> impl Iterator<Item = (BlockId, Vec<BlockId>)> {
        let mut from = start;
        std::iter::from_fn(move || {
            let (mut passed, mut pending, mut block) = (Vec::new(), BTreeSet::new(), from);
            loop {
                if self.successors[block].is_empty() {
                    return None;
                }
                for &next in &self.successors[block] {
                    let inside = self.loop_of[start].is_none_or(|id| self.contains(id, next));
                    let is_inner_back_edge = self.rank[next] > self.rank[start] && self.dominates(next, block);
                    if inside && self.rank[next] > self.rank[block] {
                        pending.insert(self.rank[next]);
                    } else if !is_inner_back_edge {
                        return None;
                    }
                }
                block = self.order[pending.pop_first()?];
                if pending.is_empty() && self.loop_of[block] == self.loop_of[start] {
                    from = block;
                    return Some((block, passed));
                }
                passed.push(block);
            }
        })
    }
}

pub fn reverse_postorder(successors: &[Vec<BlockId>]) -> Vec<BlockId> {
    let (mut order, mut seen, mut stack) = (Vec::new(), vec![false; successors.len()], vec![(0, 0)]);
    seen[0] = true;
    while let Some((block, visited)) = stack.pop() {
        match successors[block].iter().rev().nth(visited) {
            None => order.push(block),
            Some(&next) => {
                stack.push((block, visited + 1));
                if !std::mem::replace(&mut seen[next], true) {
                    stack.push((next, 0));
                }
            }
        }
    }
    order.reverse();
    order
}
