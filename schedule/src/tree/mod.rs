//! A schedule: a tree that divides statement instances among loops and sequences.

mod dependence;
mod group;
mod piece;

pub use dependence::Dependence;
pub use group::{Dimension, Group, Names, in_tile, pick};
pub use piece::{Piece, follower};

use polyopt_model::{Cond, Scop, Var};

pub struct Tree {
    /// The instances below this node, in one iteration of the loops above it.
    pub pieces: Vec<Piece>,
    pub shape: Shape,
    pub notes: Vec<Note>,
}

/// Words for the report and for `polyopt explain`.
#[derive(Clone, PartialEq)]
pub enum Note {
    /// What the source's loops lack.
    Change(String),
    /// Why the recipe that built this part fits it.
    Reason(&'static str),
}

pub enum Shape {
    /// The order of these instances is still to be chosen. A finished tree has no such leaf.
    Open(Group),
    /// At most one instance of one piece.
    Instance,
    Sequence(Vec<Tree>),
    /// `var` counts tiles of `size` positions along the dimension. The body has the same pieces in the same order.
    Loop {
        var: Var,
        dim: Dimension,
        size: i64,
        role: Role,
        body: Box<Tree>,
    },
    /// Each thread takes one range of the dimension, from `first` to `last`.
    Ranges {
        first: Var,
        last: Var,
        dim: Dimension,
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
    /// So many iterations at a time share the vector loop inside, and with it what they load.
    Jammed(i64),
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
    /// Absent in a GPU kernel, whose block takes all of it.
    pub blocking: Option<Blocking>,
}

/// How a CPU takes a contraction apart.
#[derive(Clone, Copy, Debug)]
pub struct Blocking {
    pub registers: RegisterTile,
    /// The steps that are packed at a time.
    pub steps: i64,
    /// The register tiles of a task, down and across.
    pub task: [i64; 2],
    pub is_shared: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct RegisterTile {
    pub rows: i64,
    pub vectors: i64,
    pub lanes: i64,
}

impl RegisterTile {
    pub fn columns(&self) -> i64 {
        self.vectors * self.lanes
    }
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
    pub copied: Copied,
    pub inwards: Tree,
    pub body: Tree,
    pub outwards: Tree,
}

#[derive(Clone, Copy)]
pub struct Copied {
    pub array: usize,
    /// Its dimension that runs along the copy's rows. With 1, nothing is transposed.
    pub lanes: usize,
}

impl Tree {
    pub fn new(group: &Group, shape: Shape) -> Tree {
        Tree { pieces: group.pieces.clone(), shape, notes: Vec::new() }
    }

    /// What transformations start from.
    pub fn open(group: &Group) -> Tree {
        Tree::new(group, Shape::Open(group.clone()))
    }

    pub fn sequence(group: &Group, mut children: Vec<Tree>) -> Tree {
        if children.len() == 1 && children[0].pieces.len() == group.pieces.len() {
            children.remove(0)
        } else {
            Tree::new(group, Shape::Sequence(children))
        }
    }

    /// Puts a schedule of its group in the place of each open leaf.
    pub fn fill<E>(mut self, mut schedule: impl FnMut(&Group) -> Result<Tree, E>) -> Result<Tree, E> {
        self.fill_leaves(&mut schedule)?;
        Ok(self)
    }

    fn fill_leaves<E>(&mut self, schedule: &mut dyn FnMut(&Group) -> Result<Tree, E>) -> Result<(), E> {
        match &mut self.shape {
            Shape::Open(group) => {
                let mut filled = Tree::sequence(group, vec![schedule(group)?]);
                filled.notes.splice(..0, self.notes.drain(..));
                *self = filled;
                Ok(())
            }
            Shape::Sequence(children) => children.iter_mut().try_for_each(|child| child.fill_leaves(schedule)),
            Shape::Loop { body, .. }
            | Shape::Ranges { body, .. }
            | Shape::Launch { body, .. }
            | Shape::Staged { body, .. } => body.fill_leaves(schedule),
            Shape::Instance | Shape::Contraction(_) | Shape::Reduction { .. } | Shape::Transposed(_) => Ok(()),
        }
    }

    /// The variables of the loops that it begins with, outermost first.
    pub fn counters(&self) -> Vec<Var> {
        let path =
            std::iter::successors(Some(self), |tree| if let [only] = tree.children() { Some(only) } else { None });
        path.filter_map(|tree| if let Shape::Loop { var, .. } = tree.shape { Some(var) } else { None }).collect()
    }

    pub fn noting(mut self, change: impl Into<String>) -> Tree {
        self.notes.insert(0, Note::Change(change.into()));
        self
    }

    pub fn noting_if(self, is_so: bool, change: impl Into<String>) -> Tree {
        if is_so { self.noting(change) } else { self }
    }

    /// This node and all below it, outermost first.
    pub fn nodes(&self) -> Vec<&Tree> {
        std::iter::once(self).chain(self.children().iter().flat_map(Tree::nodes)).collect()
    }

    /// What has been done that the source's loops lack, in words. Vectors and threads are not listed.
    pub fn changes(&self) -> Vec<String> {
        let mut changes = Vec::new();
        for note in self.nodes().into_iter().flat_map(|node| &node.notes) {
            if let Note::Change(change) = note
                && !changes.contains(change)
            {
                changes.push(change.clone());
            }
        }
        changes
    }

    /// Whether one of its loops has this variable.
    pub fn binds(&self, wanted: Var) -> bool {
        self.any(&|shape| matches!(shape, Shape::Loop { var, .. } if *var == wanted))
    }

    pub fn children(&self) -> &[Tree] {
        match &self.shape {
            Shape::Open(_) | Shape::Instance | Shape::Contraction(_) | Shape::Reduction { .. } => &[],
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
                | Shape::Contraction(Contraction { blocking: Some(Blocking { is_shared: true, .. }), .. })
        )
    }
}
