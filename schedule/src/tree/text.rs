//! A tree as an outline, with one line for each node.

use super::{Contraction, Piece, Role, Shape, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Index, Notation, Scop, Var};
use std::collections::BTreeSet;

impl Tree {
    /// Loops' variables are numbered by their depth. A leaf shows the instances that it has beyond what they imply.
    pub fn text(&self, scop: &Scop) -> Result<String> {
        let mut text = String::new();
        Outline { scop, loops: Vec::new(), known: Vec::new(), depth: 0 }.write(self, &mut text)?;
        Ok(text)
    }
}

#[derive(Clone)]
struct Outline<'a> {
    scop: &'a Scop,
    loops: Vec<Var>,
    /// The instances of each statement in the innermost loop.
    known: Vec<Piece>,
    depth: usize,
}

impl Outline<'_> {
    fn write(&self, tree: &Tree, text: &mut String) -> Result<()> {
        let mut inside = Outline { depth: self.depth + 1, ..self.clone() };
        let line = match &tree.shape {
            Shape::Open(_) => format!("open {}", self.statements(tree)?),
            Shape::Instance => self.statements(tree)?,
            Shape::Sequence(children) if children.len() == 1 => return self.write(&children[0], text),
            Shape::Sequence(_) => "sequence".into(),
            Shape::Loop { var, dim, size, role, body } => {
                let tiles = if *size > 1 { format!("tiles of {size} along ") } else { String::new() };
                inside.loops.push(*var);
                inside.known.clone_from(&body.pieces);
                format!("{} t{} in {tiles}{}", role_name(*role), self.loops.len(), self.positions(tree, dim))
            }
            Shape::Ranges { first, last, dim, body } => {
                inside.loops.extend([first, last]);
                inside.known.clone_from(&body.pieces);
                format!("ranges t{} to t{} of {}", self.loops.len(), self.loops.len() + 1, self.positions(tree, dim))
            }
            Shape::Contraction(contraction) => {
                format!("{} of {}", self.contraction(tree, contraction), self.statements(tree)?)
            }
            Shape::Reduction { is_shared } => format!("{}sum of {}", shared(*is_shared), self.statements(tree)?),
            Shape::Transposed(transposed) => {
                inside.scop = &transposed.scop;
                format!("transposed {}", Notation::of(self.scop).arrays[transposed.array])
            }
            Shape::Launch { threads, .. } => format!("launch {threads} threads"),
            Shape::Staged { .. } => "staged".into(),
        };
        *text += &format!("{}{line}\n", "  ".repeat(self.depth));
        tree.children().iter().try_for_each(|child| inside.write(child, text))
    }

    fn spelling(&self, piece: &Piece) -> impl Fn(Var) -> String {
        let notation = Notation::at(self.scop, &self.scop.statements[piece.statement]);
        move |var| {
            self.loops.iter().position(|&own| own == var).map_or_else(|| notation.var(var), |at| format!("t{at}"))
        }
    }

    fn positions(&self, tree: &Tree, dim: &[Index]) -> String {
        let position = |(piece, at): (&Piece, &Index)| (piece.statement, at.text(&self.spelling(piece)));
        let positions = BTreeSet::from_iter(tree.pieces.iter().zip(dim).map(position));
        Vec::from_iter(positions.iter().map(|(statement, at)| format!("S{statement}: {at}"))).join(", ")
    }

    fn statements(&self, tree: &Tree) -> Result<String> {
        let describe = |piece: &Piece| {
            let around =
                self.known.iter().filter(|known| known.statement == piece.statement).map(|known| known.set.clone());
            let context = around
                .reduce(|a, b| a.or(&b))
                .unwrap_or_else(|| Set::new(&self.scop.statements[piece.statement].domain));
            let cond = piece.set.gist(&context).to_cond()?;
            let part =
                if cond.is_true() { String::new() } else { format!(" where {}", cond.text(&self.spelling(piece))) };
            Ok(format!("S{}{part}", piece.statement))
        };
        Ok(tree.pieces.iter().map(describe).collect::<Result<Vec<_>>>()?.join("; "))
    }

    fn contraction(&self, tree: &Tree, Contraction { row, column, steps, blocking }: &Contraction) -> String {
        let name = self.spelling(&tree.pieces[0]);
        let steps = Vec::from_iter(steps.iter().map(|step| name(step.0))).join(", ");
        let tiles = blocking.map_or("block tile".into(), |blocking| {
            let tile = blocking.registers;
            format!("{}{}×{} register tiles", shared(blocking.is_shared), tile.rows, tile.columns())
        });
        format!("{tiles} [{}, {}; {steps}]", name(*row), name(*column))
    }
}

fn shared(is_shared: bool) -> &'static str {
    if is_shared { "shared " } else { "" }
}

fn role_name(role: Role) -> String {
    match role {
        Role::Sequential => "for".into(),
        Role::Shared => "parallel".into(),
        Role::Pipelined => "pipeline".into(),
        Role::Stages => "stage".into(),
        Role::Vector => "vector".into(),
        Role::Blocks(dimension) => format!("block.{}", ["x", "y", "z"][dimension]),
        Role::Threads { count, .. } => format!("thread({count})"),
    }
}
