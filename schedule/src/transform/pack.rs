//! Runs a contraction from packed copies of its operands, with a tile of its elements in registers.

use super::refusal::{Attempt, Refusal};
use crate::analysis::contraction::Fit;
use crate::tree::{Blocking, Contraction, Shape, Tree};
use polyopt_model::Scop;

impl Tree {
    /// Without a blocking, one block of a GPU takes it all.
    pub fn pack(self, scop: &Scop, blocking: Option<Blocking>) -> Attempt<Tree> {
        self.fill(|group| match group.as_contraction(scop)? {
            Some(Fit::Whole(contraction)) => {
                Ok(Tree::new(group, Shape::Contraction(Contraction { blocking, ..contraction })))
            }
            _ => Err(Refusal::OtherForm("a contraction")),
        })
    }
}
