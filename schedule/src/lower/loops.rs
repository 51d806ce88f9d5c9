//! Loops of all roles: their bounds, vector bodies, shares for threads and GPU grids.

use super::bounds::{Bounds, VALUE, bounds, values_of};
use super::{Lowering, malformed};
use crate::tree::{Role, Shape, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Index, Kind, Lanes, Launch, LoopKind, Node, Type, Var};

/// A vector loop of known length is written out if it has no more vectors than this.
const MAX_STRAIGHT_VECTORS: i64 = 4;
/// Tiles up to this size get a version without tests for when they are full.
const MAX_ISOLATED_TILE: i64 = 16;
const CACHE_LINE: i64 = 64;

fn union(tree: &Tree) -> Set {
    Set::union_of(tree.pieces.iter().map(|piece| piece.set.without_counters()))
}

fn axis_bounds(tree: &Tree, axis: &[Index], context: &Set) -> Result<Bounds> {
    let values = tree.pieces.iter().zip(axis).map(|(piece, position)| values_of(&piece.set, position));
    bounds(&Set::union_of(values), VALUE, context)
}

impl Lowering<'_> {
    pub(super) fn looped(
        &mut self,
        tree: &Tree,
        context: &Set,
        inner: fn(&mut Self, &Tree, &Set) -> Result<Node>,
    ) -> Result<Node> {
        let Shape::Loop { var, axis, size, role, body } = &tree.shape else {
            return Err(malformed("a launch inside a team"));
        };
        let range = bounds(&union(body), *var, context)?;
        if range.exists.is_false() {
            return Ok(Node::NOTHING);
        }
        let inside = context.and(&range.known);
        let mut node = inner(self, body, &inside)?;
        if (2..=MAX_ISOLATED_TILE).contains(size) && body.any(&|shape| matches!(shape, Shape::Loop { role: Role::Vector, axis: lanes, .. } if lanes.iter().all(|lane| axis.contains(lane)))) {
            let (positions, start) = (axis_bounds(tree, axis, context)?, Index::from(*var) * *size);
            let is_full = start.is_ge(positions.first) & (&start + (*size - 1)).is_le(positions.last);
            let full = inner(self, body, &inside.given(&is_full))?;
            if has_straight_vectors(&full) {
                node = Node::either(is_full, full, without_vectors(&node));
            }
        }
        let kind = match *role {
            Role::Sequential if range.first == range.last => {
                return Ok(Node::Block(vec![Node::Let(*var, range.first), node]).only_if(range.exists));
            }
            Role::Sequential => LoopKind::Sequential,
            Role::Vector => return Ok(self.vector_loop(*var, &range, node).only_if(range.exists)),
            Role::Shared if is_even(&node, *var, *size) => LoopKind::SharedEvenly,
            Role::Shared => LoopKind::SharedOnDemand,
            Role::Grid { dimension, .. } => LoopKind::Grid(dimension),
        };
        Ok(Node::repeat_as(kind, *var, range.first, range.last, 1, node).only_if(range.exists))
    }

    fn vector_loop(&self, var: Var, range: &Bounds, body: Node) -> Node {
        let mut widest = 1;
        body.walk(&mut |node| {
            if let Node::Run(computation, _) = node {
                let data = computation.ops.iter().filter(|op| op.place().is_some() || op.ty.is_floating());
                widest = data.map(|op| op.ty.bytes()).fold(widest, i64::max);
            }
        });
        let count = self.machine.vector_bytes / widest;
        let (first, last) = (&range.first, &range.last);
        let Some(wide) = widened(&body, Lanes { var, count }) else { return Node::repeat(var, first, last, 1, body) };
        if let Some(length) =
            range.count().as_constant().filter(|length| length % count == 0 && length / count <= MAX_STRAIGHT_VECTORS)
        {
            return Node::Block(
                (0..length / count).flat_map(|n| [Node::Let(var, first + n * count), wide.clone()]).collect(),
            );
        }
        let [start, end, rest] = [(); 3].map(|()| self.names.fresh());
        let whole = (Index::from(end) - start + 1).at_least(0).floor_div(count) * count;
        Node::Block(vec![
            Node::Let(start, first.clone()),
            Node::Let(end, last.clone()),
            Node::Let(rest, whole + start),
            Node::repeat_as(
                LoopKind::Unrolled(crate::cpu::knob("VU", 1) as u32),
                var,
                start.into(),
                Index::from(rest) - 1,
                count,
                wide,
            ),
            Node::repeat_as(LoopKind::Unrolled(1), var, rest.into(), end.into(), 1, body),
        ])
    }

    pub(super) fn ranges(&mut self, tree: &Tree, context: &Set) -> Result<Node> {
        let (Shape::Ranges { first, last, axis, body }, Some(team)) = (&tree.shape, self.team) else {
            return Err(malformed("ranges outside a team"));
        };
        let (range, part, width) = (axis_bounds(tree, axis, context)?, self.names.fresh(), self.names.fresh());
        // Whole cache lines, whatever the element.
        let share = range.count().at_least(1).ceil_div(Index::from(team) * (CACHE_LINE / 4)) * (CACHE_LINE / 4);
        let start = &range.first + Index::from(part) * width;
        let own = vec![
            Node::Let(*first, start),
            Node::Let(*last, Index::from(*first) + width - 1),
            self.alone(body, context)?,
        ];
        let parts = Node::repeat_as(LoopKind::SharedEvenly, part, 0.into(), Index::from(team) - 1, 1, Node::Block(own));
        Ok(Node::Block(vec![Node::Let(width, share), parts]).only_if(range.exists))
    }

    pub(super) fn launch(&mut self, kernel: &Tree, context: &Set) -> Result<Node> {
        let (mut blocks, mut block, mut exists) = ([1, 1, 1].map(Index::from), [1; 3], Cond::TRUE);
        let mut level = kernel;
        while let Shape::Loop { axis, role: Role::Grid { dimension, threads }, body, .. } = &level.shape {
            let range = axis_bounds(kernel, axis, context)?;
            (blocks[*dimension], block[*dimension]) = (range.count().at_least(0).ceil_div(*threads), *threads);
            exists = exists & range.exists;
            level = body;
        }
        let body = self.alone(kernel, context)?;
        Ok(if body.is_nothing() {
            body
        } else {
            Node::Launch(Box::new(Launch { blocks, threads: block, body })).only_if(exists)
        })
    }
}

/// The body for several iterations at once, if its control flow is the same in all of them.
fn widened(node: &Node, lanes: Lanes) -> Option<Node> {
    Some(match node {
        Node::Block(nodes) => Node::Block(nodes.iter().map(|node| widened(node, lanes)).collect::<Option<_>>()?),
        Node::If(cond, then, otherwise) if !cond.uses(lanes.var) => {
            Node::either(cond.clone(), widened(then, lanes)?, widened(otherwise, lanes)?)
        }
        Node::Run(computation, None) => {
            let is_scalar_work = |op: &polyopt_model::Op<_>| {
                op.ty == Type::Pointer || (matches!(op.kind, Kind::Libm { .. }) && !op.is_square_root())
            };
            (!computation.ops.iter().any(is_scalar_work)).then(|| Node::Run(computation.clone(), Some(lanes)))?
        }
        _ => return None,
    })
}

fn has_straight_vectors(node: &Node) -> bool {
    node.any(|node| matches!(node, Node::Block(nodes) if matches!(&nodes[..], [Node::Let(..), wide, ..] if !matches!(wide, Node::Let(..)) && wide.any(|run| matches!(run, Node::Run(_, Some(_)))))))
}

/// The same code with each vector loop and its remainder as one scalar loop, for tiles that are rarely met.
fn without_vectors(node: &Node) -> Node {
    match node {
        Node::Block(nodes) => match &nodes[..] {
            [start, end, Node::Let(rest, _), Node::Loop(wide), remainder] if wide.step > 1 => {
                Node::Block(vec![start.clone(), end.clone(), Node::Let(*rest, wide.first.clone()), remainder.clone()])
            }
            _ => Node::Block(nodes.iter().map(without_vectors).collect()),
        },
        Node::If(cond, then, otherwise) => {
            Node::either(cond.clone(), without_vectors(then), without_vectors(otherwise))
        }
        Node::Loop(l) => {
            Node::repeat_as(l.kind, l.var, l.first.clone(), l.last.clone(), l.step, without_vectors(&l.body))
        }
        other => other.clone(),
    }
}

/// Whether all iterations of a loop over single rows have the same length. Tiles are few, and are handed out on demand.
fn is_even(body: &Node, var: Var, size: i64) -> bool {
    size == 1
        && !body.any(|node| match node {
            Node::Loop(inner) => inner.first.uses(var) || inner.last.uses(var),
            Node::Let(_, value) => value.uses(var),
            _ => false,
        })
}
