//! Sequential loops. The choice of their dimensions interchanges, reverses, skews and shifts the source's.

use super::refusal::Attempt;
use crate::tree::{Dimension, Group, Role, Shape, Tree};
use polyopt_model::Index;

impl Tree {
    /// A loop along a dimension.
    pub fn iterate(self, dim: &[Index]) -> Attempt<Tree> {
        self.tile(dim, 1)
    }

    /// A loop over tiles of `size` positions along a dimension.
    pub fn tile(self, dim: &[Index], size: i64) -> Attempt<Tree> {
        self.in_order(dim, size, Role::Sequential)
    }

    /// A loop whose iterations begin in their order.
    pub(super) fn in_order(self, dim: &[Index], size: i64, role: Role) -> Attempt<Tree> {
        self.fill(|group| {
            for dependence in group.dependences.iter().filter(|dependence| !dependence.commutes) {
                if !(dependence.is_forward(dim)? || (size > 1 && dependence.is_forward(&tile_numbers(dim, size))?)) {
                    return Err(group.backwards(dependence));
                }
            }
            looped(group, dim, size, role)
        })
    }

    /// A loop whose iterations may run at once.
    pub(super) fn at_once(self, dim: &[Index], size: i64, role: Role) -> Attempt<Tree> {
        self.fill(|group| {
            ensure_independent(group, dim, size)?;
            looped(group, dim, size, role)
        })
    }
}

pub(super) fn ensure_independent(group: &Group, dim: &[Index], size: i64) -> Attempt<()> {
    for dependence in &group.dependences {
        if !(dependence.is_level(dim)? || (size > 1 && dependence.is_level(&tile_numbers(dim, size))?)) {
            return Err(group.carried(dependence));
        }
    }
    Ok(())
}

fn tile_numbers(dim: &[Index], size: i64) -> Dimension {
    dim.iter().map(|position| position.floor_div(size)).collect()
}

fn looped(group: &Group, dim: &[Index], size: i64, role: Role) -> Attempt<Tree> {
    let (iteration, var) = group.probe(dim, size)?;
    Ok(Tree::new(group, Shape::Loop { var, dim: dim.to_vec(), size, role, body: Box::new(Tree::open(&iteration)) }))
}
