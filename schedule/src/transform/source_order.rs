//! The order of the source, which is always legal.

use super::refusal::Attempt;
use crate::tree::{Dimension, Group, Piece, Shape, Tree};
use polyopt_model::{Index, Scop};
use std::collections::BTreeSet;

impl Tree {
    /// Leaves nothing open.
    pub fn in_source_order(self, scop: &Scop) -> Attempt<Tree> {
        self.fill(|group| from_level(scop, &group.unordered(), 0))
    }
}

/// `level` is a position in [`polyopt_model::Statement::time`].
fn from_level(scop: &Scop, group: &Group, level: usize) -> Attempt<Tree> {
    if group.pieces.len() == 1 && group.depth() == 0 {
        return Ok(Tree::new(group, Shape::Instance));
    }
    let step = |piece: &Piece| scop.statements[piece.statement].time.get(level).cloned();
    let inside = |part: &Group| from_level(scop, part, level + 1);
    if level.is_multiple_of(2) {
        let places = Vec::from_iter(group.pieces.iter().map(|piece| step(piece).and_then(|place| place.as_constant())));
        let at = |place| Vec::from_iter((0..places.len()).filter(|&position| places[position] == place));
        let parts = Vec::from_iter(BTreeSet::from_iter(places.iter().copied()).into_iter().map(at));
        return Tree::open(group).distribute(&parts)?.fill(inside);
    }
    let Some(dim) = group.pieces.iter().map(step).collect::<Option<Dimension>>() else {
        // Disjoint pieces of one statement, of which at most one has an instance here.
        let alone = |piece: &Piece| {
            // Loops over a counter's quotient and remainder fix it only together.
            let fixed = if piece.free.is_empty() { piece.clone() } else { piece.narrowed_to(piece.set.clone())? };
            Attempt::Ok(Tree::new(&group.beside(vec![fixed]), Shape::Instance))
        };
        return Ok(Tree::sequence(group, group.pieces.iter().map(alone).collect::<Attempt<_>>()?));
    };
    let resolved: Vec<Index> = group.pieces.iter().zip(&dim).map(|(piece, position)| piece.resolve(position)).collect();
    match resolved.iter().all(|position| *position == resolved[0] && !position.uses_counters()) {
        true => inside(group),
        false => Tree::open(group).iterate(&dim)?.fill(inside),
    }
}
