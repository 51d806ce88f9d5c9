//! A schedule: a tree that divides statement instances among loops and sequences.

use crate::group::{Axis, Group};
use crate::piece::Piece;
use polyopt_isl::Result;
use polyopt_model::{Cond, Index, Scop, Var};
use std::cell::Cell;

pub struct Tree {
    /// The instances below this node, in one iteration of the loops above it.
    pub pieces: Vec<Piece>,
    pub shape: Shape,
}

pub enum Shape {
    /// At most one instance of one piece.
    Instance,
    Sequence(Vec<Tree>),
    /// `var` counts tiles of `size` positions along the axis. The body has the same pieces in the same order.
    Loop {
        var: Var,
        axis: Axis,
        size: i64,
        role: Role,
        body: Box<Tree>,
    },
    /// Each thread takes one range of the axis, from `first` to `last`.
    Ranges {
        first: Var,
        last: Var,
        axis: Axis,
        body: Box<Tree>,
    },
    Contraction(Contraction),
    Transposed(Box<Transposed>),
    /// One GPU kernel, with so many threads in a block. Its body begins with its loops over blocks, if it has any.
    Launch {
        threads: i64,
        body: Box<Tree>,
    },
    /// One block runs the body on copies of its data in shared memory, as far as they fit.
    Staged {
        body: Box<Tree>,
        /// Most blocks meet this, and it simplifies their bounds enough to deserve code of its own.
        usual: Cond,
    },
    /// Updates of one element that commute. Lanes and threads each take some, and then combine their results.
    Reduction {
        is_shared: bool,
    },
}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Sequential,
    /// Threads share the iterations.
    Shared,
    /// Threads take the iterations in turn. The body ends with a loop over stages; all before that is independent.
    Pipelined,
    /// Sequential. Each iteration waits until all earlier iterations of the pipeline have done their stages up to it.
    Stages,
    Vector,
    /// A dimension of a GPU grid.
    Blocks(usize),
    /// The threads of a block form `count` sets of `stride` neighbours, which take the iterations in turn.
    Threads {
        stride: i64,
        count: i64,
    },
}
/// Instances that update a matrix of elements again and again, run in register tiles from packed operands.
///
/// All pieces have the same computation. Only updates of the same element depend on each other.
#[derive(Clone, Debug)]
pub struct Contraction {
    pub row: Var,
    pub column: Var,
    /// The counters along which one element is updated, outermost first, each with its direction.
    pub steps: Vec<(Var, i64)>,
    pub is_shared: bool,
}

impl Contraction {
    pub fn is_step(&self, var: Var) -> bool {
        self.steps.iter().any(|step| step.0 == var)
    }
}

/// Instances that work on a transposed copy of a part of an array.
pub struct Transposed {
    /// The region as these trees see it. Its last array is the copy, and its last two statements fill and empty that.
    pub scop: Scop,
    pub array: usize,
    pub inwards: Tree,
    pub body: Tree,
    pub outwards: Tree,
}

/// Hands out the variables of one plan.
#[derive(Default)]
pub struct Names(Cell<usize>);

impl Names {
    pub fn fresh(&self) -> Var {
        Var::Local(self.0.replace(self.0.get() + 1))
    }
}

impl Tree {
    pub fn new(group: &Group, shape: Shape) -> Tree {
        Tree { pieces: group.pieces.clone(), shape }
    }

    pub fn sequence(group: &Group, mut children: Vec<Tree>) -> Tree {
        if children.len() == 1 && children[0].pieces.len() == group.pieces.len() {
            children.remove(0)
        } else {
            Tree::new(group, Shape::Sequence(children))
        }
    }

    /// A loop whose body `inner` schedules, given the loop's variable.
    pub fn looped(
        group: &Group,
        names: &Names,
        axis: &[Index],
        size: i64,
        role: Role,
        inner: impl FnOnce(&Group, Var) -> Result<Tree>,
    ) -> Result<Tree> {
        let var = names.fresh();
        let iteration = group.iteration(axis, size, var)?;
        let body = Tree::sequence(&iteration, vec![inner(&iteration, var)?]);
        Ok(Tree::new(group, Shape::Loop { var, axis: axis.to_vec(), size, role, body: Box::new(body) }))
    }

    /// The order of the source, which is always legal.
    pub fn in_source_order(scop: &Scop, group: &Group, names: &Names) -> Result<Tree> {
        Tree::from_level(scop, &Group::unordered(group.pieces.clone()), names, 0)
    }

    fn from_level(scop: &Scop, group: &Group, names: &Names, level: usize) -> Result<Tree> {
        if group.pieces.len() == 1 && group.depth() == 0 {
            return Ok(Tree::new(group, Shape::Instance));
        }
        let step = |piece: &Piece| scop.statements[piece.statement].time.get(level).cloned();
        if level % 2 == 1 {
            let Some(axis) = group.pieces.iter().map(step).collect::<Option<Axis>>() else {
                // Disjoint pieces of one statement, of which at most one has an instance here.
                let alone = |position| Tree::new(&group.select(&[position]), Shape::Instance);
                return Ok(Tree::sequence(group, (0..group.pieces.len()).map(alone).collect()));
            };
            let resolved: Axis =
                group.pieces.iter().zip(&axis).map(|(piece, position)| piece.resolve(position)).collect();
            return match resolved.iter().all(|position| *position == resolved[0] && !position.uses_counters()) {
                true => Tree::from_level(scop, group, names, level + 1),
                false => Tree::looped(group, names, &axis, 1, Role::Sequential, |body, _| {
                    Tree::from_level(scop, body, names, level + 1)
                }),
            };
        }
        let places: Vec<_> =
            group.pieces.iter().map(|piece| step(piece).and_then(|place| place.as_constant())).collect();
        let at = |place| (0..places.len()).filter(|&position| places[position] == place).collect::<Vec<_>>();
        let children = std::collections::BTreeSet::from_iter(places.iter().copied()).into_iter();
        Ok(Tree::sequence(
            group,
            children
                .map(|place| Tree::from_level(scop, &group.select(&at(place)), names, level + 1))
                .collect::<Result<_>>()?,
        ))
    }

    /// This as a kernel.
    pub fn launched(self, threads: i64) -> Tree {
        Tree { pieces: self.pieces.clone(), shape: Shape::Launch { threads, body: Box::new(self) } }
    }

    /// Whether one of its loops has this variable.
    pub fn binds(&self, wanted: Var) -> bool {
        self.any(&|shape| matches!(shape, Shape::Loop { var, .. } if *var == wanted))
    }

    pub fn children(&self) -> &[Tree] {
        match &self.shape {
            Shape::Instance | Shape::Contraction(_) | Shape::Reduction { .. } => &[],
            Shape::Sequence(children) => children,
            Shape::Transposed(transposed) => std::slice::from_ref(&transposed.body),
            Shape::Loop { body, .. }
            | Shape::Ranges { body, .. }
            | Shape::Launch { body, .. }
            | Shape::Staged { body, .. } => std::slice::from_ref(body),
        }
    }

    pub fn any(&self, test: &dyn Fn(&Shape) -> bool) -> bool {
        test(&self.shape) || self.children().iter().any(|child| child.any(test))
    }

    pub fn uses_threads(&self) -> bool {
        self.any(&Shape::is_shared)
    }
}

impl Shape {
    /// Whether the threads of a GPU block divide its work.
    pub fn occupies_block(&self) -> bool {
        matches!(
            self,
            Shape::Loop { role: Role::Threads { .. }, .. }
                | Shape::Contraction(_)
                | Shape::Staged { .. }
                | Shape::Reduction { .. }
        )
    }
    pub fn is_shared(&self) -> bool {
        matches!(
            self,
            Shape::Loop { role: Role::Shared | Role::Pipelined, .. }
                | Shape::Ranges { .. }
                | Shape::Reduction { is_shared: true }
                | Shape::Contraction(Contraction { is_shared: true, .. })
        )
    }
}
