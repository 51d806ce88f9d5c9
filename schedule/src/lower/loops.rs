//! Loops of all roles: their bounds, vector bodies, shares for threads and GPU grids.

use super::gaps::separate_ranges;
use super::{Lowering, malformed};
use crate::analysis::bounds::{Bounds, VALUE, bounds, values_of};
use crate::analysis::strides::Strides;
use crate::cost::cpu::{CACHE_LINE, MAX_IDLE_TILE, MAX_ISOLATED_STRIP, MAX_SCALAR_STRIP};
use crate::tree::{Role, Shape, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Index, Node, Var};

type Lower<L> = fn(&mut L, &Tree, &Set) -> Result<Node>;

pub fn union(tree: &Tree) -> Set {
    Set::union_of(tree.pieces.iter().map(|piece| piece.set.without_counters()))
}

/// The most values that a variable takes while the others are fixed, if a constant bounds that.
fn most_trips(values: &Set, var: Var) -> Result<Option<i64>> {
    values.renamed(|other| if other == var { Var::Counter(0) } else { other }).span(&Var::Counter(0).into())
}

fn dim_bounds(tree: &Tree, dim: &[Index], context: &Set) -> Result<Bounds> {
    let values = tree.pieces.iter().zip(dim).map(|(piece, position)| values_of(&piece.set, position));
    bounds(&Set::union_of(values), VALUE, context)
}

impl Lowering<'_> {
    pub(super) fn looped(&mut self, tree: &Tree, context: &Set, inner: Lower<Self>) -> Result<Node> {
        let Shape::Loop { var, role, body, .. } = &tree.shape else {
            return Err(malformed("a launch inside a team"));
        };
        let values = union(body);
        let range = bounds(&values, *var, context)?;
        if range.exists.is_false() {
            return Ok(Node::NOTHING);
        }
        let inside = context.and(&range.known);
        if *role == Role::Pipelined {
            let work = self.task_work(self.work(&body.pieces)?);
            return self.pipeline(*var, &values, range, work, |this| this.iteration(tree, context, &inside, inner));
        }
        if *role == Role::Sequential
            && range.first != range.last
            && !self.keeps_inner_loops
            && let Some(squares) = self.loop_in_squares(*var, &range, body, &inside)?
        {
            return Ok(squares.only_if(range.exists));
        }
        if let Role::Jammed(count) = *role
            && let Some(jammed) = self.jammed_rows(*var, count, &range, body, &inside)?
        {
            return Ok(jammed.only_if(range.exists));
        }
        let node = self.iteration(tree, context, &inside, inner)?;
        if node.breaks() {
            return self.repeat(tree, range, node);
        }
        if *role == Role::Sequential && range.first == range.last {
            return Ok(Node::Block(vec![Node::Let(*var, range.first), node]).only_if(range.exists));
        }
        // Beside inner loops, a tile's few idle iterations do not count.
        let is_tile = node.loop_depth() > 0 && most_trips(&values, *var)?.is_some_and(|trips| trips <= MAX_IDLE_TILE);
        let may_have_gaps = matches!(role, Role::Sequential | Role::Shared | Role::Vector | Role::Jammed(_))
            && self.block.is_none()
            && !is_tile;
        match if may_have_gaps { separate_ranges(&values, *var, &range, context)? } else { None } {
            Some(ranges) => {
                let exists = range.exists.clone();
                let stretch = |this: &mut Self, first, last| {
                    this.repeat(tree, Bounds { first, last, exists: Cond::TRUE, ..range }, node)
                };
                Ok(self.in_stretches(&ranges, stretch)?.only_if(exists))
            }
            None => self.repeat(tree, range, node),
        }
    }

    /// The loop of a tree over a range, around its lowered body.
    fn repeat(&mut self, tree: &Tree, range: Bounds, node: Node) -> Result<Node> {
        let Shape::Loop { var, dim, size, role, body } = &tree.shape else { return Err(malformed("no loop")) };
        let looped = match *role {
            Role::Sequential | Role::Jammed(_) => Node::repeat(*var, range.first, range.last, 1, node),
            Role::Stages => {
                let strides = Strides::of(self.scop, &tree.pieces, dim);
                let stage = self.stage(*var, *size, strides.scattered == 0 && strides.consecutive > 0, node)?;
                Node::repeat(*var, range.first, range.last, 1, stage)
            }
            Role::Vector if self.block.is_some() => self.jammed_loop(tree, *var, &range, node)?,
            Role::Vector => self.vector_loop(*var, &range, node, true),
            Role::Shared | Role::Pipelined => {
                Node::tasks(*var, range.first, range.last, 1, self.task_work(self.work(&body.pieces)?), node)
            }
            Role::Blocks(dimension) => return self.block_loop(dimension, *var, range, node),
            Role::Threads { .. } => return self.thread_loop(tree, range, node),
        };
        Ok(looped.only_if(range.exists))
    }

    /// The body of a loop. Short tiles of lanes get a version without tests for when they are full.
    fn iteration(&mut self, tree: &Tree, context: &Set, inside: &Set, inner: Lower<Self>) -> Result<Node> {
        let Shape::Loop { var, dim, size, body, .. } = &tree.shape else { return inner(self, tree, inside) };
        if is_strip_of_lanes(tree) && !self.is_rare && self.block.is_none() {
            let (positions, start) = (dim_bounds(tree, dim, context)?, Index::from(*var) * *size);
            let is_full = start.is_ge(positions.first) & (&start + (*size - 1)).is_le(positions.last);
            let straight_before = self.straight_loops;
            let full = inner(self, body, &inside.given(&is_full))?;
            if self.straight_loops > straight_before {
                self.is_rare = *size <= MAX_SCALAR_STRIP;
                let partial = inner(self, body, inside)?;
                self.is_rare = false;
                return Ok(Node::either(is_full, full, partial));
            }
        }
        inner(self, body, inside)
    }

    pub(super) fn ranges(&mut self, tree: &Tree, context: &Set) -> Result<Node> {
        let (Shape::Ranges { first, last, dim, body }, Some(team)) = (&tree.shape, self.team) else {
            return Err(malformed("ranges outside a team"));
        };
        let (range, part, width) = (dim_bounds(tree, dim, context)?, self.names.fresh(), self.names.fresh());
        // Whole cache lines, whatever the element.
        let share = range.count().at_least(1).ceil_div(Index::from(team) * (CACHE_LINE / 4)) * (CACHE_LINE / 4);
        let start = &range.first + Index::from(part) * width;
        let own = vec![
            Node::Let(*first, start),
            Node::Let(*last, Index::from(*first) + width - 1),
            self.alone(body, context)?,
        ];
        let work = self.task_work(self.work(&tree.pieces)?.floor_div(team));
        let parts = Node::tasks(part, 0.into(), Index::from(team) - 1, 1, work, Node::Block(own));
        Ok(Node::Block(vec![Node::Let(width, share), parts]).only_if(range.exists))
    }
}

/// Whether a loop is over short strips of the lanes inside it, and no other loop cuts them further.
fn is_strip_of_lanes(tree: &Tree) -> bool {
    let Shape::Loop { dim, size: 2..=MAX_ISOLATED_STRIP, body, .. } = &tree.shape else { return false };
    let is_along = |other: &[Index]| other.iter().all(|position| dim.contains(position));
    body.any(&|shape| matches!(shape, Shape::Loop { role: Role::Vector, dim, .. } if is_along(dim)))
        && !body.any(&|shape| match shape {
            Shape::Loop { dim, size: 2.., .. } => is_along(dim),
            other => matches!(other, Shape::Contraction(_)),
        })
}
