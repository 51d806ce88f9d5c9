//! Runs a contraction from packed copies of its operands, with a tile of its elements in registers.

use super::refusal::{Attempt, Refusal};
use crate::analysis::contraction::Fit;
use crate::tree::{Blocking, Contraction, Group, Shape, Tree};
use polyopt_model::Scop;

impl Tree {
    /// Without a blocking, one block of a GPU takes it all.
    pub fn pack(self, scop: &Scop, blocking: Option<Blocking>) -> Attempt<Tree> {
        let is_guarded = |group: &Group| {
            scop.statements[group.pieces[0].statement].body.stores().any(|(store, _)| store.guard.is_some())
        };
        self.fill(|group| match group.as_contraction(scop)? {
            Some(Fit::Whole(contraction)) if blocking.is_some() || !is_guarded(group) => {
                Ok(Tree::new(group, Shape::Contraction(Contraction { blocking, ..contraction })))
            }
            _ => Err(Refusal::OtherForm("a contraction")),
        })
    }
}
