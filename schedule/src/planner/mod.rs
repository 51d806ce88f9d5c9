//! Makes a region's versions, and decides from how much work each pays.

mod offload;
mod sizes;

pub use offload::Offloaded;

use crate::analysis::{dependences, liveness, work};
use crate::budget::budget;
use crate::cost::timings::{DENSE_EIGHTHS, MIN_WORK, SPARSE_EIGHTHS, WALKS_PER_ORIGINAL, WALKS_PER_SORT};
use crate::cost::{CostModel, Example, Verdict};
use crate::declined::Declined;
use crate::imported::refuse_if_illegal;
use crate::knobs::Knob;
use crate::lower::Lowering;
use crate::lower::changes::store_only_changes;
use crate::options::{Options, Threads};
use crate::recipes::cpu::{Alternative, CpuRecipes};
use crate::recipes::prepare::prepare;
use crate::transform::canonical::as_written;
use crate::transform::{inline, optional};
use crate::tree::{Dependence, Group, Names, Shape, Tree};
use crate::{guard, verify};
use polyopt_model::{Buffer, Check, Cond, Control, Index, Machine, Node, Scop, Storage, Var, Version, WarmUp, timed};
use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;

pub struct Planner<'a> {
    original: &'a Scop,
    /// As prepared.
    pub scop: Scop,
    /// The arrays in which only changed elements may be stored.
    spared: BTreeSet<usize>,
    pub machine: &'a Machine,
    pub options: &'a Options,
    dependences: Vec<Dependence>,
    pub whole: Group,
    work: Index,
    pub names: Names,
    /// The most work that a first call of one of the versions so far needs.
    first_work: Cell<i64>,
    /// Where the CPU's versions run, in words.
    pub sizes: OnceCell<String>,
}

/// The new loops of a tree.
struct Lowered {
    body: Node,
    /// The variable for the size of their team, if they have one.
    team: Option<Var>,
    /// Of the parameters.
    requires: Cond,
}

impl<'a> Planner<'a> {
    pub fn new(original: &'a Scop, machine: &'a Machine, options: &'a Options) -> Result<Planner<'a>, Declined> {
        polyopt_isl::set_budget(budget(original));
        let (scop, spared) = match options.order {
            Some(_) => (as_written(original, options.fast_math), BTreeSet::new()),
            None if original.ends_outermost_on_data() => (as_written(original, options.fast_math), BTreeSet::new()),
            None => timed("prepare", || prepare(original, options))?,
        };
        Planner::of_prepared(original, (scop, spared), machine, options)
    }

    fn of_prepared(
        original: &'a Scop,
        (scop, spared): (Scop, BTreeSet<usize>),
        machine: &'a Machine,
        options: &'a Options,
    ) -> Result<Planner<'a>, Declined> {
        if !scop.pinned.is_empty() {
            polyopt_isl::set_budget(budget(&scop));
        }
        let dependences = timed("dependences", || dependences::dependences(&scop))?;
        let names = Names::default();
        let (whole, work) = (Group::whole(&scop, &dependences, &names)?, work::work(original)?);
        options.order.iter().try_for_each(|order| refuse_if_illegal(&scop, &dependences, order))?;
        Ok(Planner {
            original,
            scop,
            spared,
            machine,
            options,
            dependences,
            whole,
            work,
            names,
            first_work: Cell::new(0),
            sizes: OnceCell::new(),
        })
    }

    fn recipes<'b>(&'b self, oversized: &'b BTreeSet<usize>) -> CpuRecipes<'b> {
        CpuRecipes { scop: &self.scop, machine: self.machine, options: self.options, oversized }
    }

    pub fn cpu_tree(&self) -> Result<Tree, Declined> {
        let (Planner { scop, options, .. }, mut oversized) = (self, BTreeSet::new());
        loop {
            polyopt_isl::set_budget(budget(scop));
            let tree = timed("schedule", || self.recipes(&oversized).schedule(&self.whole))?;
            let found = if options.order.is_some() { BTreeSet::new() } else { liveness::oversized(scop, &tree)? };
            if found.is_empty() {
                return Ok(tree);
            }
            if found.is_subset(&oversized) {
                return Err(Declined::TooMuchStorage);
            }
            oversized.extend(found);
        }
    }

    fn has_work(&self, amount: impl Into<Index>) -> Cond {
        if self.options.force { Cond::TRUE } else { self.work.is_ge(amount) }
    }

    fn lowering<'b>(&'b self, tree: &Tree, buffers: &'b mut Vec<Buffer>) -> Result<Lowering<'b>, Declined> {
        timed("verify", || verify::verify(&self.scop, &self.dependences, tree))?;
        Ok(Lowering::new(&self.scop, self.machine, self.options, &self.names, buffers))
    }

    fn lowered(&self, tree: &Tree, buffers: &mut Vec<Buffer>, is_source: bool) -> Result<Lowered, Declined> {
        let mut lowering = self.lowering(tree, buffers)?;
        lowering.keeps_inner_loops = is_source;
        let (mut body, team) = timed("lower", || lowering.version(tree))?;
        store_only_changes(&mut body, &self.spared);
        Ok(Lowered { body, team, requires: Cond::all(lowering.requires) })
    }

    fn compare(&self, new: Vec<Node>, guard: &[Check], buffers: &[Buffer], taken: &Cond) -> Result<Verdict, Declined> {
        polyopt_isl::set_budget(budget(self.original));
        let mut model = CostModel::new(self.original, buffers, &self.work, guard, &self.options.facts, self.machine)?;
        model.kept_share = inline::kept_share(self.original, &self.scop);
        let verdict = model.compare(&Node::Block(new), buffers, taken);
        self.first_work.update(|work| work.max(verdict.first_work));
        Ok(verdict)
    }

    /// Whether all versions have the original's bits. Otherwise like calls must take the same version.
    fn is_exact(&self) -> bool {
        let mut ops = self.original.statements.iter().flat_map(|statement| &statement.body.ops);
        !self.options.fast_math && ops.all(|op| op.fast_math == 0)
    }

    pub fn warm_up(&self) -> Option<WarmUp> {
        let is_chosen = self.options.choices.are_tuned() || self.options.order.is_some();
        let needed = self.first_work.get();
        let may_lack_work = self.work.as_constant().unwrap_or(0) < needed;
        (self.is_exact() && !is_chosen && may_lack_work).then(|| WarmUp { work: self.work.clone(), needed })
    }

    /// The caller runs the guard's walks alone, so they must take well under what a second thread saves.
    fn threads_repay(&self, guard: &[Check], buffers: &[Buffer]) -> Result<Cond, Declined> {
        let walks = Vec::from_iter((0..WALKS_PER_ORIGINAL).flat_map(|_| walks(guard)));
        Ok(if walks.is_empty() { Cond::TRUE } else { self.compare(walks, guard, buffers, &Cond::FALSE)?.wins })
    }

    /// How the recipes' schedule compares with the original.
    fn verdict(
        &self,
        body: &Node,
        team: Option<Var>,
        guard: &[Check],
        buffers: &[Buffer],
        taken: &Cond,
    ) -> Result<Verdict, Declined> {
        let alone = team.map(|size| Node::Let(size, 1.into()));
        self.compare(walks(guard).chain(alone).chain([body.clone()]).collect(), guard, buffers, taken)
    }

    /// One buffer for each array, and the guard for all cases of a region, which may add its own.
    pub fn guard(&self, scop: &Scop) -> Result<(Vec<Check>, Vec<Buffer>), Declined> {
        let mut buffers = self.scop.arrays.iter().map(own_buffer).collect();
        let mut inspector = guard::Inspector { machine: self.machine, names: &self.names, buffers: &mut buffers };
        Ok((timed("guard", || guard::guard(scop, &self.options.facts, &mut inspector))?, buffers))
    }

    /// What a tree and the original cost at some sizes.
    pub fn examples(&self, tree: &Tree) -> Result<Vec<Example>, Declined> {
        let (guard, mut buffers) = self.guard(self.original)?;
        let Lowered { body, team, .. } = self.lowered(tree, &mut buffers, false)?;
        Ok(self.verdict(&body, team, &guard, &buffers, &Cond::FALSE)?.examples)
    }

    /// Code that skips as the source does gains nothing on sparse data, and may lose. The guard keeps such data out.
    fn verdict_on_any_data(
        &self,
        body: &Node,
        team: Option<Var>,
        guard: &mut Vec<Check>,
        buffers: &mut Vec<Buffer>,
    ) -> Result<Verdict, Declined> {
        let worst = self.verdict(body, team, guard, buffers, &Cond::FALSE)?;
        if !body.any(|node| matches!(node, Node::When(_))) {
            return Ok(worst);
        }
        let mut inspector = guard::Inspector { machine: self.machine, names: &self.names, buffers };
        let eighths = if worst.leaves_large_sizes { DENSE_EIGHTHS } else { SPARSE_EIGHTHS };
        let Some(check) = inspector.density(self.original, eighths)? else { return Ok(worst) };
        let checked = Node::Block(check.walks().cloned().chain([Node::Abandon, body.clone()]).collect());
        guard.push(check);
        if worst.leaves_large_sizes { self.verdict(&checked, team, guard, buffers, &Cond::FALSE) } else { Ok(worst) }
    }

    /// The recipes' schedule where it wins, and then the source's loops on threads where only those pay.
    pub fn cpu_versions(
        &self,
        guard: &mut Vec<Check>,
        buffers: &mut Vec<Buffer>,
        changes: &mut Vec<String>,
    ) -> Result<Vec<Version>, Declined> {
        let (options, tree) = (self.options, self.cpu_tree()?);
        // A single loop is as well off with LLVM.
        let is_sum = options.fast_math && tree.any(&|shape| matches!(shape, Shape::Reduction { .. }));
        if self.scop.depth() < 2 && !options.force && !is_sum {
            return Err(Declined::NothingToGain);
        }
        // Otherwise blocks of steps only add copies.
        let is_in_blocks = !self.scop.pinned.is_empty();
        if is_in_blocks && !options.force && !tree.any(&|shape| matches!(shape, Shape::Contraction(_))) {
            return Err(Declined::NothingToGain);
        }
        let Lowered { body, team, requires } = self.lowered(&tree, buffers, false)?;
        let verdict = (!options.force)
            .then(|| timed("cost", || self.verdict_on_any_data(&body, team, guard, buffers)))
            .transpose()?;
        let (wins, least_work) = match verdict.as_ref().filter(|_| !options.choices.are_tuned()) {
            Some(verdict) => (verdict.wins.clone(), verdict.least_work),
            None => (Cond::TRUE, MIN_WORK),
        };
        let (condition, mut versions) = (self.has_work(least_work) & wins & requires, Vec::new());
        if !condition.is_false() {
            changes.extend(options.order.as_ref().map(|_| "the given schedule".into()));
            changes.extend(tree.changes());
            changes.extend(body.any(|node| matches!(node, Node::Run(_, Some(_)))).then(|| "vectors".into()));
            let shares = verdict
                .as_ref()
                .map_or(i64::from(i32::MAX).into(), |verdict| self.work.floor_div(verdict.work_per_thread));
            versions.push(Version { condition, body: self.in_team(body, team, shares, false), offload: None });
        }
        // The nests inside may gain more than threads around them would.
        let has_inner_nests = self.scop.depends_on_data()
            && self.scop.controls(Control::Continue).next().is_none()
            && self.scop.depth() > 2;
        let examples = verdict.as_ref().map_or(&[][..], |verdict| &verdict.examples);
        let verdict = verdict.as_ref().filter(|_| !options.choices.are_tuned() && !has_inner_nests);
        let alternative = |verdict: &Verdict| {
            self.recipes(&BTreeSet::new()).alternative(&self.whole, &tree, verdict.leaves_large_sizes)
        };
        if let Some(alternative) = verdict.and_then(alternative) {
            let taken = Cond::any(versions.iter().map(|version: &Version| version.condition.clone()));
            match self.version_for(alternative, &taken, guard, buffers, changes) {
                Err(fault @ Declined::Bug(_)) => return Err(fault),
                further => versions.extend(further.ok()),
            }
        }
        if let Some(verdict) = verdict.filter(|verdict| verdict.leaves_large_sizes) {
            if verdict.loses_by_skipping || (versions.is_empty() && verdict.skips_loops) {
                return Err(Declined::SkipsWork);
            }
            let repays = if verdict.skips_loops { Cond::FALSE } else { self.threads_repay(guard, buffers)? };
            versions.extend(self.source_on_threads(verdict.original_work_per_thread, repays, buffers)?);
        }
        changes
            .extend(versions.iter().any(|version| matches!(version.body, Node::Team { .. })).then(|| "threads".into()));
        sizes::describe(self.original, examples, &versions).into_iter().for_each(|words| _ = self.sizes.set(words));
        if versions.is_empty() { Err(Declined::NothingToGain) } else { Ok(versions) }
    }

    /// For shapes that are not yet `taken`.
    fn version_for(
        &self,
        alternative: Alternative,
        taken: &Cond,
        guard: &[Check],
        buffers: &mut Vec<Buffer>,
        changes: &mut Vec<String>,
    ) -> Result<Version, Declined> {
        polyopt_isl::set_budget(budget(&self.scop));
        let tree =
            optional(timed("schedule", || self.recipes(&BTreeSet::new()).schedule_as(alternative, &self.whole)))?;
        let tree = tree.filter(|tree| self.has_room_for(tree)).ok_or(Declined::NothingToGain)?;
        let Lowered { body, team, requires } = self.lowered(&tree, buffers, false)?;
        let verdict = timed("cost", || self.verdict(&body, team, guard, buffers, taken))?;
        if verdict.wins.is_false() {
            return Err(Declined::NothingToGain);
        }
        changes.push(alternative.change().into());
        let body = self.in_team(body, team, self.work.floor_div(verdict.work_per_thread), false);
        Ok(Version { condition: self.has_work(verdict.least_work) & verdict.wins & requires, body, offload: None })
    }

    fn has_room_for(&self, tree: &Tree) -> bool {
        liveness::oversized(&self.scop, tree).is_ok_and(|found| found.is_empty())
    }

    fn source_on_threads(
        &self,
        work_per_thread: i64,
        repays: Cond,
        buffers: &mut Vec<Buffer>,
    ) -> Result<Option<Version>, Declined> {
        let (scop, condition) = (&self.scop, self.has_work(work_per_thread) & repays);
        if condition.is_false() {
            return Ok(None);
        }
        polyopt_isl::set_budget(budget(scop));
        let tree = optional(self.recipes(&BTreeSet::new()).source_loops_on_threads(&self.whole))?;
        let Some(tree) = tree.filter(|tree| self.has_room_for(tree)) else {
            return Ok(None);
        };
        let Lowered { body, team, .. } = self.lowered(&tree, buffers, true)?;
        let body = self.in_team(body, team, self.work.floor_div(work_per_thread), true);
        Ok(Some(Version { condition, body, offload: None }))
    }

    fn in_team(&self, body: Node, size: Option<Var>, shares: Index, is_needed: bool) -> Node {
        let Some(size) = size else { return body };
        self.options.choices.choose(Knob::Threads, 1);
        let threads = if let Threads::Fixed(count) = self.options.threads { Some(count) } else { None };
        Node::Team { threads, shares, size, is_needed, body: Box::new(body) }
    }
}

/// The region for each value of its step that gets versions. A given schedule is for all values at once.
pub fn cases(scop: &Scop, options: &Options) -> Vec<(Cond, Scop)> {
    if options.order.is_some() { vec![(Cond::TRUE, scop.clone())] } else { scop.cases() }
}

/// Temporaries get their real buffers from each version, unless they hold results.
fn own_buffer(array: &polyopt_model::Array) -> Buffer {
    match array.storage {
        Storage::Memory { base, .. } => Buffer::Memory { name: array.name.clone(), base },
        Storage::Temporary => Buffer::Result { name: array.name.clone() },
    }
}

fn walks(guard: &[Check]) -> impl Iterator<Item = Node> {
    let sorts = guard.iter().flat_map(|check| &check.spans).flat_map(|spans| [&spans.walk; WALKS_PER_SORT]);
    guard.iter().flat_map(Check::walks).chain(sorts).cloned()
}
