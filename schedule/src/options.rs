//! What the user asks of a region's schedule.

use crate::knobs::{Choices, Knob};
use polyopt_model::{Backend, Cond, Index};

/// For one region.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Outermost first; the last also serves further loops. Empty leaves the choice to the machine's caches.
    pub tile: Vec<i64>,
    pub threads: Threads,
    /// The GPU back ends to try, in order.
    pub backends: Vec<Backend>,
    pub real_gpus_only: bool,
    /// Skip the cost model and the tests for enough work.
    pub force: bool,
    pub fast_math: bool,
    /// Fill in [`Plan::digests`].
    pub digests: bool,
    pub choices: Choices,
    /// A user's schedule, to follow instead of the cost model's.
    pub order: Option<Order>,
    /// Conditions on the parameters that the guard is to test, and that the code may rely on. Each has its words.
    pub facts: Vec<(Cond, String)>,
}

/// How many threads a CPU version may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Threads {
    Off,
    /// As many as pay, and as the machine has idle cores for.
    #[default]
    Available,
    Fixed(i64),
}

impl Options {
    pub(crate) fn tile_size(&self, level: usize) -> Option<i64> {
        self.tile.get(level).or(self.tile.last()).copied()
    }

    /// The size that was asked for at a level of tiles, or else the knob's.
    pub(crate) fn size(&self, level: usize, knob: Knob, usual: i64) -> i64 {
        self.tile_size(level).unwrap_or_else(|| self.choices.choose(knob, usual))
    }
}

/// A schedule that fits a region.
#[derive(Clone, Debug)]
pub struct Order {
    /// For each statement, disjoint cases that cover it, with their times. All times have one length.
    pub(crate) times: Vec<Vec<(Cond, Vec<Index>)>>,
    /// What the file takes for granted, beyond the region's own assumptions.
    pub fact: Cond,
}
