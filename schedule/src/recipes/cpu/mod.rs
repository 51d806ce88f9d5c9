//! Recipes for a CPU.
//!
//! A group falls apart into components that run one after another. Each takes the first recipe that fits it, and every
//! recipe hands what it leaves open back here.

mod alternatives;
mod blocking;
mod chains;
mod context;
mod exits;
mod fusion;
mod imported;
mod lanes;
mod phases;
mod recipe;
mod registers;
mod sequential;
mod stencils;
mod storage;
mod strips;
mod sums;
mod threads;
mod tiling;
mod transposed;

pub use alternatives::Alternative;
pub use context::CpuRecipes;

use crate::imported::Times;
use crate::knobs::Knob;
use crate::options::Threads;
use crate::transform::{Attempt, Refusal, optional};
use crate::tree::{Dimension, Group, Note, Tree};
use context::Around;
use polyopt_model::Var;
use recipe::Recipe;

/// A recipe for one component, which is given with its parallel dimensions.
type ForComponent<'a> = fn(&CpuRecipes<'a>, &Group, &[(Var, Dimension)], Around) -> Attempt<Tree>;
/// A recipe for the first few of a group's components, which also says how many it takes.
type ForSeveral<'a> = fn(&CpuRecipes<'a>, &Group, &[Vec<usize>], Around) -> Attempt<(Tree, usize)>;

impl<'a> CpuRecipes<'a> {
    /// In the order in which they are tried.
    const FOR_SEVERAL: [(Recipe, ForSeveral<'a>); 3] = [
        (Recipe::StorageContraction, Self::contracted_storage),
        (Recipe::Chain, Self::chain),
        (Recipe::Fusion, Self::fused),
    ];
    const FOR_COMPONENTS: [(Recipe, ForComponent<'a>); 12] = [
        (Recipe::Border, Self::border),
        (Recipe::RegisterTiles, Self::contraction),
        (Recipe::PartialSums, Self::partial_sums),
        (Recipe::ShortRows, Self::short_rows),
        (Recipe::StepBlocks, Self::blocked_steps),
        (Recipe::Strips, Self::steps_on_strips),
        (Recipe::Split, Self::split_at_position),
        (Recipe::Transposing, Self::independent_rows),
        (Recipe::CacheTiles, Self::tiled),
        (Recipe::Sequential, Self::sequential),
        (Recipe::Stencil, Self::stencil),
        (Recipe::Lanes, Self::in_lanes),
    ];

    /// The user's schedule if there is one, and otherwise all that fits.
    pub fn schedule(&self, group: &Group) -> Attempt<Tree> {
        match &self.options.order {
            Some(order) => self.follow(&Times::start(group, order)?, self.outermost()),
            None if !self.scop.pinned.is_empty() => {
                Ok(self.signed(self.in_phases(group, 0, self.outermost())?, Recipe::Phases))
            }
            None => self.around_exits(group, self.outermost()),
        }
    }

    fn outermost(&self) -> Around {
        let has_threads = self.options.threads != Threads::Off && self.options.choices.allows(Knob::Threads);
        Around { has_threads, ..Around::default() }
    }

    fn group(&self, group: &Group, around: Around) -> Attempt<Tree> {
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

    /// Schedules what a tree leaves open.
    fn finish(&self, tree: Tree, around: Around) -> Attempt<Tree> {
        tree.fill(|group| self.group(group, around))
    }

    /// A schedule for the first few of `components`, and how many it takes.
    fn leading(&self, group: &Group, components: &[Vec<usize>], around: Around) -> Attempt<(Tree, usize)> {
        for (recipe, build) in Self::FOR_SEVERAL.into_iter().filter(|(recipe, _)| self.allows(*recipe)) {
            if let Some((tree, taken)) = optional(build(self, group, components, around))? {
                return Ok((self.signed(tree, recipe), taken));
            }
        }
        let mut taken = self.side_by_side(group, components)?;
        taken += self.hand_overs(group, components, taken)?;
        Ok((self.component(&group.join(&components[..taken]), around)?, taken))
    }

    fn component(&self, group: &Group, mut around: Around) -> Attempt<Tree> {
        if group.depth() == 0 {
            return Tree::open(group).in_source_order(self.scop);
        }
        // A single loop beside deeper ones is not worth sharing.
        around.has_threads &= group.depth() > 1 || self.scop.depth() == 1;
        // Threads that scatter into the same rows would take each other's cache lines.
        let mut stores = self.scop.statements[group.pieces[group.leader()].statement].body.stores();
        around.has_threads &= !self.scop.pinned.is_empty() || stores.all(|(store, _)| store.data_argument().is_none());
        let parallel = group.parallel_dims(self.scop)?;
        for (recipe, build) in Self::FOR_COMPONENTS.into_iter().filter(|(recipe, _)| self.allows(*recipe)) {
            if let Some(tree) = optional(build(self, group, &parallel, around))? {
                return Ok(self.signed(tree, recipe));
            }
        }
        Tree::open(group).in_source_order(self.scop)
    }

    fn allows(&self, recipe: Recipe) -> bool {
        recipe.switch().is_none_or(|switch| self.options.choices.allows(switch))
    }

    /// Tells `explain` why the recipe was taken, and `tune` that it was.
    fn signed(&self, mut tree: Tree, recipe: Recipe) -> Tree {
        recipe.switch().inspect(|&switch| _ = self.choose(switch, 1));
        tree.notes.insert(0, Note::Reason(recipe.reason()));
        tree
    }
}

/// The one element of a list, where a recipe needs just one.
fn only<T>(items: &[T]) -> Attempt<&T> {
    if let [item] = items { Ok(item) } else { Err(Refusal::DoesNotFit) }
}
