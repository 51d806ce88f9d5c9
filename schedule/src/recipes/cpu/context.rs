//! What every recipe for a CPU knows: the region, the machine, and the loops around its group.

use crate::analysis::strides::Strides;
use crate::knobs::Knob;
use crate::options::Options;
use crate::transform::Attempt;
use crate::tree::{Group, Tree};
use polyopt_model::{Index, Machine, Scop, Var};
use std::collections::BTreeSet;

#[derive(Clone, Copy)]
pub struct CpuRecipes<'a> {
    pub scop: &'a Scop,
    pub machine: &'a Machine,
    pub options: &'a Options,
    /// The temporaries that took too much storage in an earlier attempt.
    pub oversized: &'a BTreeSet<usize>,
}

/// What the loops around a group have already seen to.
#[derive(Clone, Copy, Default)]
pub struct Around {
    /// Threads are still to be given work.
    pub has_threads: bool,
    /// The group fits in the cache.
    pub is_tiled: bool,
    /// The group's components already share their rows.
    pub is_fused: bool,
    /// How many levels of blocked steps are around the group.
    pub block_level: usize,
    /// The innermost sequential loop and its direction, unless the group has been split there.
    pub position: Option<(Var, i64)>,
}

impl Around {
    /// Inside a loop that threads share.
    pub fn shared(self) -> Around {
        Around { has_threads: false, ..self }
    }

    pub fn tiled(self) -> Around {
        Around { is_tiled: true, is_fused: true, ..self }
    }

    /// A loop over tiles of a parallel dimension, on threads if they are still free.
    pub fn spread(self, group: &Group, dim: &[Index], size: i64) -> Attempt<Tree> {
        if self.has_threads { Tree::open(group).parallelize(dim, size) } else { Tree::open(group).tile(dim, size) }
    }
}

impl CpuRecipes<'_> {
    pub fn choose(&self, knob: Knob, usual: i64) -> i64 {
        self.options.choices.choose(knob, usual)
    }

    pub fn strides(&self, group: &Group, dim: &[Index]) -> Strides {
        Strides::of(self.scop, &group.pieces, dim)
    }

    /// The widest element that the leader loads or stores.
    pub fn element_bytes(&self, group: &Group) -> i64 {
        let body = &self.scop.statements[group.pieces[group.leader()].statement].body;
        body.accesses().map(|(op, _)| op.ty.bytes()).max().unwrap_or(8)
    }
}
