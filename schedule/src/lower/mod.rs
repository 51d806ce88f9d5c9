//! Turns a schedule into the loops, conditions and addresses of a plan.

pub mod changes;
mod contraction;
mod device;
pub mod digests;
mod ends;
mod gaps;
mod invariants;
mod jam;
mod loops;
mod masks;
mod packing;
mod panel;
mod pipeline;
mod reduction;
mod skips;
mod sliding;
mod steps;
mod storage;
mod tile;
pub mod transfer;
mod transposition;
mod vectors;

use crate::analysis::{bounds, work};
use crate::cost::cpu::FORCED_TASK_WORK;
use crate::options::Options;
use crate::tree::{Names, Piece, Shape, Tree};
use polyopt_isl::{Error, Result, Set};
use polyopt_model::{Access, Address, Buffer, Computation, Cond, Index, Machine, Node, Scop, Storage, Var};
use std::collections::{BTreeMap, BTreeSet};
use storage::Layout;

const MAX_COUNTED_PIECES: usize = 3;

pub struct Lowering<'a> {
    scop: &'a Scop,
    machine: &'a Machine,
    options: &'a Options,
    names: &'a Names,
    pub buffers: &'a mut Vec<Buffer>,
    /// Where this version keeps each temporary.
    layouts: BTreeMap<usize, Layout>,
    /// The size of the team, if the version has one.
    team: Option<Var>,
    /// The code being lowered is run by one thread among others, which needs buffers of its own.
    is_private: bool,
    /// It runs only for partial tiles, and should be small.
    is_rare: bool,
    /// How many vector loops have been written out without a loop.
    straight_loops: usize,
    /// Innermost loops stay as they are, for LLVM.
    pub keeps_inner_loops: bool,
    /// What the parameters must meet for the code to be right.
    pub requires: Vec<Cond>,
    /// Set in a pipeline.
    progress: Option<pipeline::Progress>,
    /// The version launches kernels.
    is_offload: bool,
    /// Set in a kernel.
    block: Option<device::Block>,
    /// The tile at which that kernel's grid begins in each dimension.
    first_tiles: [Index; 3],
    /// What that block has in shared memory.
    staged: Vec<device::Staged>,
}

impl<'a> Lowering<'a> {
    /// `buffers` begins with one for each array; the temporaries' are added.
    pub fn new(
        scop: &'a Scop,
        machine: &'a Machine,
        options: &'a Options,
        names: &'a Names,
        buffers: &'a mut Vec<Buffer>,
    ) -> Self {
        Lowering {
            scop,
            machine,
            options,
            names,
            buffers,
            layouts: BTreeMap::new(),
            team: None,
            is_private: false,
            is_rare: false,
            straight_loops: 0,
            keeps_inner_loops: false,
            requires: Vec::new(),
            progress: None,
            is_offload: false,
            block: None,
            first_tiles: Default::default(),
            staged: Vec::new(),
        }
    }

    /// The body of a version, and the variable for the size of the team that must run it, if it needs one.
    pub fn version(&mut self, tree: &Tree) -> Result<(Node, Option<Var>)> {
        self.is_offload = tree.any(&|shape| matches!(shape, Shape::Launch { .. }));
        self.team = (tree.uses_threads() && !self.is_offload).then(|| self.names.fresh());
        self.lay_out_temporaries(tree)?;
        let facts = Set::new(&Cond::all(self.options.facts.iter().map(|fact| fact.0.clone())));
        let body = if self.team.is_some() { self.with_team(tree, &facts)? } else { self.alone(tree, &facts)? };
        Ok((body, self.team))
    }

    /// Code for the caller of a team.
    fn with_team(&mut self, tree: &Tree, context: &Set) -> Result<Node> {
        match &tree.shape {
            _ if !tree.uses_threads() => {
                Ok(Node::Block(vec![Node::WorkAlone(self.work(&tree.pieces)?), self.alone(tree, context)?]))
            }
            Shape::Sequence(children) => {
                Ok(Node::Block(children.iter().map(|child| self.with_team(child, context)).collect::<Result<_>>()?))
            }
            Shape::Contraction(_) | Shape::Reduction { .. } => self.alone(tree, context),
            shape if shape.is_shared() => {
                self.is_private = true;
                let shared = self.alone(tree, context)?;
                self.is_private = false;
                Ok(shared)
            }
            _ => self.looped(tree, context, Self::with_team),
        }
    }

    /// About the most instances that pieces have in one iteration of the loops around them.
    fn work(&self, pieces: &[Piece]) -> Result<Index> {
        let depth = pieces.iter().map(|piece| piece.free.len()).max().unwrap_or(0);
        let mut boxes = BTreeSet::new();
        for piece in pieces.iter().filter(|piece| piece.free.len() == depth).take(MAX_COUNTED_PIECES) {
            let statement = &self.scop.statements[piece.statement];
            let extent = |&counter: &Var| match piece.span(&counter.into())? {
                Some(span) if !self.scop.ends_on_data(statement, counter) => Ok(span.into()),
                _ => work::extent(self.scop, statement, counter),
            };
            boxes.insert(bounds::volume(&piece.free.iter().map(extent).collect::<Result<Vec<_>>>()?));
        }
        Ok(boxes.into_iter().sum())
    }

    /// The work of a task as the team is told it. Under `--force`, every loop is worth sharing.
    fn task_work(&self, work: Index) -> Index {
        if self.options.force { work.at_least(FORCED_TASK_WORK) } else { work }
    }

    /// Code for one thread. `context` is what the loops and conditions around it guarantee.
    pub fn alone(&mut self, tree: &Tree, context: &Set) -> Result<Node> {
        match &tree.shape {
            Shape::Instance => self.instance(&tree.pieces[0], context),
            Shape::Sequence(children) => {
                Ok(Node::Block(children.iter().map(|child| self.alone(child, context)).collect::<Result<_>>()?))
            }
            Shape::Loop { .. } => self.looped(tree, context, Self::alone),
            Shape::Ranges { .. } => self.ranges(tree, context),
            Shape::Contraction(contraction) => self.contraction(&tree.pieces, contraction, context),
            Shape::Transposed(transposed) => self.transposed(transposed, context),
            Shape::Launch { threads, body } => self.launch(body, *threads, context),
            Shape::Reduction { is_shared } => self.reduction(&tree.pieces[0], *is_shared, context),
            Shape::Open(_) => Err(malformed("an open leaf")),
            Shape::Staged { .. } => Err(malformed("work for a block in one thread")),
        }
    }

    fn instance(&mut self, piece: &Piece, context: &Set) -> Result<Node> {
        let exists = piece.set.without_counters().simplified().gist(context).to_cond()?;
        let computation = self.computation(piece)?;
        let is_on_host = self.is_offload && self.block.is_none();
        Ok(if is_on_host { self.control_on_host(&computation)? } else { Node::instance(computation) }.only_if(exists))
    }

    /// What a piece without free counters computes.
    fn computation(&self, piece: &Piece) -> Result<Computation<Address>> {
        let (resolve, mut ops) = (|index: &Index| piece.resolve(index), Vec::new());
        for op in &self.scop.statements[piece.statement].body.ops {
            let staged = op.place().map(|access| self.staged_address(piece, access)).transpose()?.flatten();
            let mut place = |access: &Access| staged.clone().unwrap_or_else(|| self.address(&access.map(&resolve)));
            ops.push(op.map(&mut place, &resolve));
        }
        Ok(Computation { ops })
    }
    pub fn address(&self, access: &Access) -> Address {
        let dot = |strides: &[Index]| {
            access.subscripts.iter().zip(strides).map(|(subscript, stride)| subscript * stride).sum::<Index>()
        };
        match (&self.scop.arrays[access.array].storage, self.layouts.get(&access.array)) {
            (Storage::Memory { origin, strides, .. }, _) if !access.subscripts.is_empty() => {
                Address { buffer: access.array, offset: dot(strides) + origin }
            }
            (_, Some(layout)) => Address { buffer: layout.buffer, offset: dot(&layout.strides) - &layout.start },
            _ => Address { buffer: access.array, offset: Index::default() },
        }
    }

    fn add_buffer(&mut self, buffer: Buffer) -> usize {
        self.buffers.push(buffer);
        self.buffers.len() - 1
    }
}

fn malformed(what: &str) -> Error {
    Error::Failed(format!("the schedule has {what}"))
}
