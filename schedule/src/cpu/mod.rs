//! Schedules a region for a CPU.
//!
//! A group falls apart into components that run one after another. Each gets the first strategy that fits it,
//! and every strategy hands what is left inside its loops back here.

mod confinement;
mod fusion;
mod given;
mod lanes;
mod registers;
mod sequential;
mod steps;
mod strategy;
mod sums;
mod tiling;
mod transposed;

pub use registers::RegisterTile;
pub use strategy::Strategy;
pub use transposed::is_bypassed;

use crate::axes::Walk;
use crate::given::Course;
use crate::group::{Axis, Group};
use crate::tree::{Names, Role, Shape, Tree};
use crate::{Knob, Options};
use polyopt_isl::Result;
use polyopt_model::{Cond, Index, Machine, Scop, Var};
use std::cell::RefCell;
use std::collections::BTreeSet;

/// The fewest terms for which partial sums pay.
const LONG_SUM: i64 = 256;

pub struct Scheduler<'a> {
    pub scop: &'a Scop,
    pub machine: &'a Machine,
    pub options: &'a Options,
    pub names: &'a Names,
    pub notes: &'a RefCell<Notes>,
    /// The temporaries that took too much room in an earlier attempt.
    pub oversized: &'a BTreeSet<usize>,
}

#[derive(Default)]
pub struct Notes {
    /// What has been done that the source's loops lack, in words. Threads are not listed.
    pub gains: Vec<String>,
    /// For each contraction, when it is large enough to fill its register tiles.
    pub fillings: Vec<Cond>,
    /// Each strategy that was taken and the statements that took it, outermost first.
    pub strategies: Vec<(Strategy, BTreeSet<usize>)>,
}

/// Yields nothing where its strategy does not fit.
type Build<'a> = &'a dyn Fn() -> Result<Option<Tree>>;

/// What the loops around a group have already seen to.
#[derive(Clone, Copy)]
struct Around {
    /// Threads are still to be given work.
    has_threads: bool,
    /// The group fits in the cache.
    is_tiled: bool,
    /// The group's components already share their rows.
    is_fused: bool,
    /// Pieces have been cut at the enclosing loop's position since that loop began.
    is_split: bool,
    /// How many levels of elimination steps are around the group.
    step_level: usize,
    /// The innermost sequential loop that the group's counters can be cut at.
    position: Option<(Var, i64)>,
}

impl Around {
    fn shared(self) -> Around {
        Around { has_threads: false, ..self }
    }

    fn tiled(self) -> Around {
        Around { is_tiled: true, is_fused: true, ..self }
    }
}

impl Scheduler<'_> {
    pub fn schedule(&self, group: &Group) -> Result<Tree> {
        let has_threads = self.options.threads != crate::Threads::Off && self.options.choices.allows(Knob::Threads);
        let around =
            Around { has_threads, is_tiled: false, is_fused: false, is_split: false, step_level: 0, position: None };
        match &self.options.order {
            Some(order) => self.follow(&Course::start(group, order)?, around),
            None => self.group(group, around),
        }
    }

    /// Runs a strategy unless it is ruled out, and notes it if it fits.
    fn attempt(&self, strategy: Strategy, build: impl FnOnce() -> Result<Option<Tree>>) -> Result<Option<Tree>> {
        if strategy.switch().is_some_and(|switch| !self.options.choices.allows(switch)) {
            return Ok(None);
        }
        let position = self.notes.borrow().strategies.len();
        Ok(build()?.inspect(|tree| {
            let statements = tree.pieces.iter().map(|piece| piece.statement).collect();
            self.notes.borrow_mut().strategies.insert(position, (strategy, statements));
            strategy.switch().inspect(|&switch| _ = self.options.choices.choose(switch, 1));
        }))
    }

    fn group(&self, group: &Group, around: Around) -> Result<Tree> {
        let components = group.components();
        let (mut children, mut rest) = (Vec::new(), &components[..]);
        while !rest.is_empty() {
            let (tree, taken) = self.leading(group, rest, around)?;
            if taken == components.len() {
                return Ok(tree);
            }
            children.push(tree);
            rest = &rest[taken..];
        }
        Ok(Tree::sequence(group, children))
    }

    /// A schedule for the first few of `components`, and how many it takes.
    fn leading(&self, group: &Group, components: &[Vec<usize>], around: Around) -> Result<(Tree, usize)> {
        for (strategy, join) in [
            (Strategy::Confinement, Self::confined as fn(_, _, _, _) -> Result<Option<(Tree, usize)>>),
            (Strategy::Fusion, Self::fused),
        ] {
            let mut taken = 0;
            let joined =
                || Ok(join(self, group, components, around)?.inspect(|found| taken = found.1).map(|found| found.0));
            if let Some(tree) = self.attempt(strategy, joined)? {
                return Ok((tree, taken));
            }
        }
        let mut taken = self.side_by_side(group, components)?;
        taken += self.hand_overs(group, components, taken)?;
        Ok((self.component(&group.join(&components[..taken]), around)?, taken))
    }

    fn component(&self, group: &Group, mut around: Around) -> Result<Tree> {
        if group.depth() == 0 {
            return Tree::in_source_order(self.scop, group, self.names);
        }
        // A single loop beside deeper ones is not worth a barrier.
        around.has_threads &= group.depth() > 1 || self.scop.depth() == 1;
        if let Some(tree) = self.attempt(Strategy::RegisterTiles, || self.contraction(group, around))? {
            return Ok(tree);
        }
        let parallel = &group.parallel_axes(self.scop)?;
        let has_rows = || parallel.iter().any(|(_, axis)| Walk::of(self.scop, group, axis).suits_vectors());
        let strategies: [(Strategy, Build); 8] = [
            (Strategy::PartialSums, &|| self.partial_sums(group, around)),
            (Strategy::ShortRows, &|| self.short_rows(group, parallel, around)),
            (Strategy::StepBlocks, &|| self.elimination(group, parallel, around)),
            (Strategy::Split, &|| if has_rows() { Ok(None) } else { self.split_at_position(group, around) }),
            (Strategy::Transposing, &|| self.independent_rows(group, parallel, around)),
            (Strategy::CacheTiles, &|| self.tiled(group, parallel, around)),
            (Strategy::Sequential, &|| parallel.is_empty().then(|| self.sequential(group, around)).transpose()),
            (Strategy::Lanes, &|| self.parallel(group, parallel, around).map(Some)),
        ];
        let first_fit = strategies.into_iter().find_map(|(strategy, build)| self.attempt(strategy, build).transpose());
        first_fit.unwrap_or_else(|| Tree::in_source_order(self.scop, group, self.names))
    }

    fn partial_sums(&self, group: &Group, around: Around) -> Result<Option<Tree>> {
        Ok(self.is_long_sum(group)?.then(|| {
            self.gain("sums reordered");
            Tree::new(group, Shape::Reduction { is_shared: around.has_threads })
        }))
    }

    fn short_rows(&self, group: &Group, parallel: &[(Var, Axis)], around: Around) -> Result<Option<Tree>> {
        let applies = !around.is_tiled && self.options.tile.is_empty() && group.depth() > 1;
        match parallel.first() {
            Some((_, outer)) if applies && self.has_only_short_rows(group)? => self
                .spread(group, outer, 1, around, |body, _| Tree::in_source_order(self.scop, body, self.names))
                .map(Some),
            _ => Ok(None),
        }
    }

    /// Whether the group is one reduction in any order, along rows that are long enough for several vectors.
    fn is_long_sum(&self, group: &Group) -> Result<bool> {
        if !group.is_reduction(self.scop) {
            return Ok(false);
        }
        let piece = &group.pieces[0];
        piece.free.iter().try_fold(false, |found, &counter| {
            Ok(found
                || (Walk::along(self.scop, piece, counter).scattered == 0
                    && piece.span(&counter.into())?.is_none_or(|span| span >= LONG_SUM)))
        })
    }

    fn gain(&self, what: impl Into<String>) {
        let (what, gains) = (what.into(), &mut self.notes.borrow_mut().gains);
        if !gains.contains(&what) {
            gains.push(what);
        }
    }

    fn looped(
        &self,
        group: &Group,
        axis: &[Index],
        size: i64,
        role: Role,
        inner: impl FnOnce(&Group, Var) -> Result<Tree>,
    ) -> Result<Tree> {
        Tree::looped(group, self.names, axis, size, role, inner)
    }

    /// A loop along a parallel axis, on threads if they are still free.
    fn spread(
        &self,
        group: &Group,
        axis: &[Index],
        size: i64,
        around: Around,
        inner: impl FnOnce(&Group, Around) -> Result<Tree>,
    ) -> Result<Tree> {
        let role = if around.has_threads { Role::Shared } else { Role::Sequential };
        self.looped(group, axis, size, role, |body, _| inner(body, around.shared()))
    }

    /// One range of a parallel axis for each thread.
    fn ranges(&self, group: &Group, axis: &Axis, inner: impl FnOnce(&Group) -> Result<Tree>) -> Result<Tree> {
        let (first, last) = (self.names.fresh(), self.names.fresh());
        let part = group.given(|piece| axis[piece].within(first, last))?;
        let body = Box::new(Tree::sequence(&part, vec![inner(&part)?]));
        Ok(Tree::new(group, Shape::Ranges { first, last, axis: axis.clone(), body }))
    }

    /// The widest element that the leader loads or stores.
    fn element_bytes(&self, group: &Group) -> i64 {
        let body = &self.scop.statements[group.pieces[group.leader()].statement].body;
        body.accesses().map(|(op, _)| op.ty.bytes()).max().unwrap_or(8)
    }
}
