//! Follows single instances through a schedule, to see in which tile and which wave each runs.

use crate::tree::Piece;
use crate::tree::{Role, Shape, Tree};
use polyopt_isl::Result;
use polyopt_model::{Cond, Index, Var};
use std::collections::BTreeMap;

/// Values for parameters, counters and the variables of loops.
#[derive(Clone, Default)]
pub struct Values(pub BTreeMap<Var, i64>);

impl Values {
    fn lookup(&self) -> impl Fn(Var) -> Option<Index> {
        |var| self.0.get(&var).map(|&value| value.into())
    }

    pub fn of(&self, index: &Index) -> Option<i64> {
        index.substitute(&self.lookup()).as_constant()
    }

    pub fn satisfy(&self, cond: &Cond) -> bool {
        cond.substitute(&self.lookup()).is_true()
    }
}

/// A tree with its sets as conditions, which are quick to test.
pub struct Route<'a> {
    tree: &'a Tree,
    conds: Vec<Cond>,
    children: Vec<Route<'a>>,
}

/// One decision on an instance's way down the tree.
struct Turn {
    value: i64,
    role: Role,
    bounds_a_tile: bool,
}

/// Instances with the same `tile` run together. Tiles with the same `wave` can run at once, and waves run in order.
pub struct Destination {
    pub tile: Option<Vec<i64>>,
    pub wave: Vec<i64>,
}

impl<'a> Route<'a> {
    pub fn of(tree: &'a Tree) -> Result<Route<'a>> {
        let conds = tree.pieces.iter().map(|piece| piece.set.to_cond()).collect::<Result<_>>()?;
        Ok(Route { tree, conds, children: tree.children().iter().map(Route::of).collect::<Result<_>>()? })
    }

    fn piece_of(&self, statement: usize, values: &Values) -> Option<usize> {
        let holds = |(piece, cond): (&Piece, &Cond)| piece.statement == statement && values.satisfy(cond);
        self.tree.pieces.iter().zip(&self.conds).position(holds)
    }

    /// `is_tile` tells tiles from other strips by their size. Register tiles are taken to have sides of `side`.
    pub fn follow(
        &self,
        statement: usize,
        mut values: Values,
        is_tile: &dyn Fn(i64) -> bool,
        side: i64,
    ) -> Option<Destination> {
        let (mut route, mut turns) = (self, Vec::<Turn>::new());
        loop {
            let (piece, mut next) = (route.piece_of(statement, &values)?, 0);
            let mut turn = |value, role, bounds_a_tile| turns.push(Turn { value, role, bounds_a_tile });
            match &route.tree.shape {
                Shape::Loop { var, dim, size, role, .. } => {
                    let number = values.of(&dim[piece])?.div_euclid(*size);
                    values.0.insert(*var, number);
                    turn(number, *role, is_tile(*size));
                }
                Shape::Ranges { first, last, dim, .. } => {
                    let position = values.of(&dim[piece])?;
                    values.0.extend([(*first, position), (*last, position)]);
                }
                Shape::Sequence(children) if children.len() > 1 => {
                    next = route.children.iter().position(|child| child.piece_of(statement, &values).is_some())?;
                    // A tile that was cut apart is drawn as its parts.
                    let has = |child: &&Tree, statement| child.pieces.iter().any(|piece| piece.statement == statement);
                    let is_cut =
                        |piece: &Piece| children.iter().filter(|child| has(child, piece.statement)).count() > 1;
                    let cuts =
                        turns.last().is_some_and(|turn| turn.bounds_a_tile) && route.tree.pieces.iter().any(is_cut);
                    turns.push(Turn { value: next as i64, role: Role::Sequential, bounds_a_tile: cuts });
                }
                Shape::Contraction(contraction) => {
                    let number = |index: Index| Some(values.of(&index)?.div_euclid(side));
                    let (step, sign) = *contraction.steps.first()?;
                    turn(number(Index::from(step) * sign)?, Role::Sequential, true);
                    turn(number(contraction.row.into())?, Role::Shared, true);
                    turn(number(contraction.column.into())?, Role::Shared, true);
                }
                _ => {}
            }
            match route.children.get(next) {
                Some(child) => route = child,
                None => return Some(destination(&turns)),
            }
        }
    }
}

fn destination(turns: &[Turn]) -> Destination {
    // Where threads share a tile, each part runs as a whole.
    let has_tiles = turns.iter().any(|turn| turn.bounds_a_tile);
    let bounds_a_part = |turn: &Turn| turn.bounds_a_tile || (has_tiles && turn.role == Role::Shared);
    let outside = turns.iter().rposition(bounds_a_part).map(|last| &turns[..=last]);
    let mut wave: Vec<i64> = Vec::new();
    for turn in outside.unwrap_or(turns) {
        match (turn.role, wave.last_mut()) {
            (Role::Stages, Some(row)) => *row += turn.value,
            (Role::Sequential | Role::Pipelined, _) => wave.push(turn.value),
            _ => {}
        }
    }
    Destination { tile: outside.map(|turns| turns.iter().map(|turn| turn.value).collect()), wave }
}
