//! Lowers kernels. Every thread of a block runs the same plan, and finds its share of the work by its number.

mod controls;
mod product;
mod reduction;
mod staging;

pub use staging::Staged;

use super::{Lowering, malformed};
use crate::analysis::bounds::{Bounds, VALUE, bounds, values_of};
use crate::cost::gpu::{MAX_GRID, SHARED_ALIGNMENT};
use crate::tree::{Role, Shape, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Address, Buffer, Computation, Cond, Index, Launch, LoopKind, Node, Var};

/// The block of threads whose code is being lowered.
#[derive(Clone, Copy)]
pub struct Block {
    thread: Var,
    threads: i64,
    /// Its position in the launch, and that of the launch in the whole grid.
    position: [Var; 3],
    offset: [Var; 3],
}

impl Lowering<'_> {
    fn block(&self) -> Result<Block> {
        self.block.ok_or_else(|| malformed("work for a block outside a kernel"))
    }

    pub(super) fn launch(&mut self, kernel: &Tree, threads: i64, context: &Set) -> Result<Node> {
        if matches!(kernel.shape, Shape::Reduction { is_shared: true }) {
            return self.grid_reduction(&kernel.pieces[0], threads, context);
        }
        let (mut blocks, mut firsts, mut exists) = ([1, 1, 1].map(Index::from), [0, 0, 0].map(Index::from), Cond::TRUE);
        let mut level = kernel;
        while let Shape::Loop { var, role, body, .. } = &level.shape {
            if let Role::Blocks(dimension) = *role {
                // The deepest tiles have no divisions. The host knows only the variables of its own loops.
                let tiles = Set::union_of(deepest_blocks(body).pieces.iter().map(|piece| piece.set.without_counters()));
                let is_inner = |other: Var| other != *var && kernel.binds(other);
                let range =
                    bounds(&values_of(&tiles.exists(is_inner), &(*var).into()).exists(|v| v == *var), VALUE, context)?;
                (blocks[dimension], exists) = (range.count().at_least(0), exists & range.exists);
                firsts[dimension] = range.first;
            }
            level = body;
        }
        let [position, offset] = [(); 2].map(|()| [(); 3].map(|()| self.names.fresh()));
        let thread = self.names.fresh();
        self.first_tiles = firsts;
        self.block = Some(Block { thread, threads, position, offset });
        let body = if needs_barriers(kernel) { self.in_block(kernel, context)? } else { self.alone(kernel, context)? };
        self.block = None;
        if body.is_nothing() {
            return Ok(body);
        }
        let part = [0, 1, 2].map(|dimension| match blocks[dimension].as_constant() {
            Some(count @ 1..=MAX_GRID) => count.into(),
            _ => (&blocks[dimension] - offset[dimension]).at_most(MAX_GRID),
        });
        let launch = Node::Launch(Box::new(Launch { blocks: part, threads, block: position, thread, body }));
        let in_parts = |inner, (offset, count): (Var, Index)| match count.as_constant() {
            Some(1..=MAX_GRID) => Node::Block(vec![Node::Let(offset, 0.into()), inner]),
            _ => Node::repeat_as(LoopKind::Unrolled(1), offset, 0.into(), count - 1, MAX_GRID, inner),
        };
        Ok(offset.into_iter().zip(blocks).fold(launch, in_parts).only_if(exists))
    }

    /// A launch of so many blocks along x, whose body `lower` writes for one of them.
    fn plain_launch(
        &mut self,
        blocks: i64,
        threads: i64,
        lower: impl FnOnce(&mut Self, Var) -> Result<Node>,
    ) -> Result<Node> {
        let (position, thread) = ([(); 3].map(|()| self.names.fresh()), self.names.fresh());
        self.block = Some(Block { thread, threads, position, offset: position });
        let body = lower(self, position[0])?;
        self.block = None;
        Ok(Node::Launch(Box::new(Launch {
            blocks: [blocks, 1, 1].map(Index::from),
            threads,
            block: position,
            thread,
            body,
        })))
    }

    /// One block's iteration of a loop along a dimension of the grid.
    pub(super) fn block_loop(&self, dimension: usize, var: Var, range: Bounds, body: Node) -> Result<Node> {
        let Block { position, offset, .. } = self.block()?;
        // The grid is counted from the host's bound, which the loop's own may not reach.
        let first = range.first.at_least(&self.first_tiles[dimension]);
        let own = Node::Let(var, first + position[dimension] + offset[dimension]);
        Ok(Node::Block(vec![own, body.only_if(range.exists & range.last.is_ge(var))]))
    }

    /// Code that every thread of the block runs, and that ends with a barrier.
    fn in_block(&mut self, tree: &Tree, context: &Set) -> Result<Node> {
        let is_for_one = |tree: &Tree| !tree.any(&|shape| shape.occupies_block() || is_blocks(shape));
        let by_one = |nodes| Node::Block(vec![Node::Single(Box::new(Node::Block(nodes))), Node::Barrier]);
        match &tree.shape {
            _ if is_for_one(tree) => Ok(by_one(vec![self.alone(tree, context)?])),
            Shape::Sequence(children) => {
                let mut nodes = Vec::new();
                for run in children.chunk_by(|a, b| is_for_one(a) && is_for_one(b)) {
                    nodes.push(match run {
                        [shared] if !is_for_one(shared) => self.in_block(shared, context)?,
                        _ => by_one(run.iter().map(|child| self.alone(child, context)).collect::<Result<_>>()?),
                    });
                }
                Ok(Node::Block(nodes))
            }
            Shape::Contraction(contraction) => self.product(&tree.pieces, contraction, context),
            Shape::Staged { body, usual } => self.staged(body, usual, context),
            Shape::Reduction { .. } => self.block_reduction(&tree.pieces[0], context),
            Shape::Loop { role: Role::Threads { .. }, .. } => {
                Ok(Node::Block(vec![self.alone(tree, context)?, Node::Barrier]))
            }
            _ => self.looped(tree, context, Self::in_block),
        }
    }

    /// One thread's iterations of a loop that `count` sets of `stride` threads share.
    pub(super) fn thread_loop(&self, tree: &Tree, range: Bounds, body: Node) -> Result<Node> {
        let Shape::Loop { var, dim, size, role: Role::Threads { stride, count }, .. } = &tree.shape else {
            return Err(malformed("a loop without threads"));
        };
        let Block { thread, threads, .. } = self.block()?;
        let set = Index::from(thread).floor_div(*stride);
        let own = if stride * count < threads { set.modulo(*count) } else { set };
        let numbers =
            tree.pieces.iter().zip(dim).map(|(piece, position)| values_of(&piece.set, &position.floor_div(*size)));
        let first = match crate::analysis::bounds::short_side(&Set::union_of(numbers).relaxed(), VALUE)? {
            // From the start of the tile, neighbouring threads stay in one cache line.
            Some((start, length)) if length <= *count => {
                let is_within = Index::from(*var).within(range.first, range.last);
                return Ok(Node::Block(vec![Node::Let(*var, start + own), body.only_if(is_within & range.exists)]));
            }
            _ => range.first + own,
        };
        Ok(Node::repeat_as(LoopKind::Unrolled(1), *var, first, range.last, *count, body).only_if(range.exists))
    }

    /// A few independent iterations in one thread. Where all of them exist, they advance in step.
    pub(super) fn jammed_loop(&self, tree: &Tree, var: Var, range: &Bounds, body: Node) -> Result<Node> {
        let plain =
            Node::repeat_as(LoopKind::Unrolled(1), var, range.first.clone(), range.last.clone(), 1, body.clone());
        let Shape::Loop { dim, .. } = &tree.shape else { return Ok(plain) };
        let values =
            Set::union_of(tree.pieces.iter().zip(dim).map(|(piece, position)| values_of(&piece.set, position)));
        let (mut all_run, mut whole) = (Cond::TRUE, Computation::default());
        let (Some((first, length)), true) = (
            crate::analysis::bounds::short_side(&values.relaxed(), VALUE)?,
            straighten(&body, &mut all_run, &mut whole),
        ) else {
            return Ok(plain);
        };
        let at = |n: i64| {
            let shift = |index: &Index| index.with(var, &(&first + n));
            whole.map(|address| Address { offset: shift(&address.offset), ..*address }, shift)
        };
        let is_full = first.is_ge(&range.first)
            & (&first + (length - 1)).is_le(&range.last)
            & Cond::all((0..length).map(|n| all_run.with(var, &(&first + n))));
        let copies: Vec<_> = (0..length).map(at).collect();
        Ok(Node::either(is_full, Node::Run(Computation::interleaved(&copies), None), plain))
    }

    /// Room in shared memory, from `*end` on.
    fn shared_buffer(&mut self, name: String, bytes: i64, end: &mut i64) -> usize {
        let start = *end;
        *end += (bytes + SHARED_ALIGNMENT - 1) / SHARED_ALIGNMENT * SHARED_ALIGNMENT;
        self.add_buffer(Buffer::Shared { name, start, bytes })
    }
}

/// Gathers a node's computations into one, and the conditions under which all of them run. False if it has loops.
fn straighten(node: &Node, all_run: &mut Cond, whole: &mut Computation<Address>) -> bool {
    match node {
        Node::Block(nodes) => nodes.iter().all(|node| straighten(node, all_run, whole)),
        Node::If(cond, then, otherwise) if otherwise.is_nothing() => {
            *all_run = all_run.clone() & cond.clone();
            straighten(then, all_run, whole)
        }
        Node::Run(computation, None) => {
            whole.append(computation);
            true
        }
        _ => false,
    }
}

fn is_blocks(shape: &Shape) -> bool {
    matches!(shape, Shape::Loop { role: Role::Blocks(_), .. })
}

/// The work of one block.
fn deepest_blocks(tree: &Tree) -> &Tree {
    match &tree.shape {
        Shape::Loop { role: Role::Blocks(_), body, .. } => deepest_blocks(body),
        _ => tree,
    }
}

/// Whether threads wait for each other, which they do unless each has its points to itself.
fn needs_barriers(kernel: &Tree) -> bool {
    let work = deepest_blocks(kernel);
    work.any(&Shape::occupies_block) && !matches!(work.shape, Shape::Loop { role: Role::Threads { .. }, .. })
}
