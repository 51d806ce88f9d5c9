//! A schedule as an indented tree, and as C-like loops.

use crate::analysis::bounds::{bounds, greatest, least, separate};
use crate::tree::{Blocking, Contraction, Piece, Role, Shape, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Index, Notation, Scop, Spelling, Var, identifier};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default, Serialize)]
pub struct Listing {
    pub tree: String,
    pub loops: String,
}

/// A place in the tree.
#[derive(Clone)]
struct Place<'a> {
    scop: &'a Scop,

    /// The variables of the loops around it.
    names: BTreeMap<Var, String>,
    /// What those loops guarantee.
    context: Set,
    tree_depth: usize,
    loop_depth: usize,
}

impl Place<'_> {
    fn taken(&self) -> Vec<String> {
        let Notation { parameters, arrays, .. } = Notation::of(self.scop);
        self.names.values().cloned().chain(parameters).chain(arrays).collect()
    }

    fn spelling(&self, piece: &Piece) -> impl Fn(Var) -> String {
        let (mut notation, mut taken) = (Notation::at(self.scop, &self.scop.statements[piece.statement]), self.taken());
        for name in &mut notation.counters {
            *name = identifier(name, &taken);
            taken.push(name.clone());
        }
        move |var| self.names.get(&var).cloned().unwrap_or_else(|| notation.var(var))
    }

    /// After the counter that the dimension is in the first deepest piece.
    fn name_along(&self, tree: &Tree, dim: &[Index], suffix: &str) -> String {
        let deepest = tree.pieces.iter().zip(dim).rev().max_by_key(|(piece, _)| piece.free.len());
        let counter = deepest.and_then(|(piece, position)| {
            let used: Vec<Var> = piece.free.iter().copied().filter(|&var| piece.resolve(position).uses(var)).collect();
            let name = Notation::at(self.scop, &self.scop.statements[piece.statement]).var(*used.last()?);
            Some(match piece.resolve(position) {
                position if position == used[0].into() => name,
                position if position == -Index::from(used[0]) => format!("minus_{name}"),
                _ => format!("{name}_skewed"),
            })
        });
        identifier(&format!("{}{suffix}", counter.unwrap_or("step".into())), &self.taken())
    }
}

impl Listing {
    pub(crate) fn of(scop: &Scop, tree: &Tree) -> Result<Listing> {
        let (mut listing, names) = (Listing::default(), BTreeMap::new());
        let top = Place { scop, names, context: Set::all(), tree_depth: 0, loop_depth: 0 };
        listing.node(tree, &top)?;
        Ok(listing)
    }

    fn branch<'a>(&mut self, place: &Place<'a>, text: &str) -> Place<'a> {
        self.tree += &format!("{}{text}\n", "  ".repeat(place.tree_depth));
        Place { tree_depth: place.tree_depth + 1, ..place.clone() }
    }

    fn line(&mut self, place: &Place, text: &str) {
        self.loops += &format!("{}{text}\n", "  ".repeat(place.loop_depth));
    }

    /// `head { … }`, under a condition if there is one.
    fn block(&mut self, place: &Place, cond: Option<String>, head: &str, remark: &str, body: &Tree) -> Result<()> {
        let remark = if remark.is_empty() { String::new() } else { format!("  // {remark}") };
        self.line(place, &format!("{}{head} {{{remark}", cond.map_or(String::new(), |cond| format!("if ({cond}) "))));
        self.node(body, &Place { loop_depth: place.loop_depth + 1, ..place.clone() })?;
        self.line(place, "}");
        Ok(())
    }

    fn node(&mut self, tree: &Tree, place: &Place) -> Result<()> {
        let mut wrap = |place: &Place, words: String, body: &Tree| {
            let inside = self.branch(place, &words);
            self.block(&inside, None, &words, "", body)
        };
        match &tree.shape {
            Shape::Instance => self.leaf(tree, place, None),
            Shape::Open(_) => self.leaf(tree, place, Some("in any order".into())),
            Shape::Contraction(contraction) => self.leaf(tree, place, Some(register_tiles(tree, contraction, place))),
            Shape::Reduction { is_shared } => {
                self.leaf(tree, place, Some(format!("partial sums{}", if *is_shared { ", on threads" } else { "" })))
            }
            Shape::Sequence(children) => {
                let inside = if children.len() > 1 { self.branch(place, "sequence") } else { place.clone() };
                children.iter().try_for_each(|child| self.node(child, &inside))
            }
            Shape::Loop { var, dim, size, role, body } => {
                let mut inside = place.clone();
                let name = place.name_along(tree, dim, if *size > 1 { "_tile" } else { "" });
                let tiles = (*size > 1).then(|| format!("tiles of {size}"));
                let remark = Vec::from_iter(tiles.into_iter().chain(role_in_words(*role))).join(", ");
                let separator = if remark.is_empty() { "" } else { "; " };
                inside.tree_depth = self
                    .branch(place, &format!("loop {name}: {}{separator}{remark}", positions(tree, dim, place)))
                    .tree_depth;
                let range = bounds(
                    &Set::union_of(body.pieces.iter().map(|piece| piece.set.without_counters())),
                    *var,
                    &place.context,
                )?;
                let spelling = place.spelling(&tree.pieces[0]);
                let (first, end) = (range.first.text(&spelling), up_to(&range.last, &spelling));
                let cond = (!range.exists.is_true()).then(|| range.exists.text(&spelling));
                inside.context = place.context.and(&range.known);
                inside.names.insert(*var, name.clone());
                self.block(&inside, cond, &format!("for ({name} = {first}; {name} {end}; {name}++)"), &remark, body)
            }
            Shape::Ranges { first, last, dim, body } => {
                let mut inside = place.clone();
                let names = ["_first", "_last"].map(|suffix| place.name_along(tree, dim, suffix));
                inside.names.extend([*first, *last].into_iter().zip(names.clone()));
                wrap(&inside, format!("each thread takes one range, {} to {}", names[0], names[1]), body)
            }
            Shape::Transposed(transposed) => {
                let array = &Notation::of(place.scop).arrays[transposed.copied.array];
                wrap(
                    &Place { scop: &transposed.scop, ..place.clone() },
                    format!("on a {} copy of {array}", ["transposed", "packed"][transposed.copied.lanes]),
                    &transposed.body,
                )
            }
            Shape::Launch { threads, body } => wrap(place, format!("kernel with blocks of {threads} threads"), body),
            Shape::Staged { body, .. } => wrap(place, "in shared memory".into(), body),
        }
    }

    /// `how` says how the counters that still vary are run through.
    fn leaf(&mut self, tree: &Tree, place: &Place, how: Option<String>) -> Result<()> {
        let names = BTreeSet::from_iter(tree.pieces.iter().map(|piece| format!("S{}", piece.statement)));
        let names = Vec::from_iter(names).join(", ");
        self.branch(place, &how.as_ref().map_or(names.clone(), |how| format!("{names}: {how}")));
        let (piece, mut inside) = (&tree.pieces[0], place.clone());
        let spelling = place.spelling(piece);
        let instances = Set::union_of(tree.pieces.iter().map(|piece| piece.set.clone()));
        let varying = instances.exists(|var| matches!(var, Var::Counter(_)) && !piece.free.contains(&var));
        let cond: Cond = varying.simplified().gist(&place.context).to_cond()?;
        let head = match how {
            Some(how) => Some(format!("for all ({}) {{  // {how}", ranges(cond.clone(), &piece.free, &spelling))),
            None => (!cond.is_true()).then(|| format!("if ({}) {{", cond.text(&spelling))),
        };
        head.iter().for_each(|head| self.line(place, head));
        inside.loop_depth += usize::from(head.is_some());
        let (notation, resolve) = (Notation::of(place.scop), |index: &Index| piece.resolve(index));
        let body = place.scop.statements[piece.statement].body.map(|access| access.map(&resolve), resolve);
        let element = |access: &polyopt_model::Access| {
            let subscripts = access.subscripts.iter().map(|subscript| format!("[{}]", subscript.text(&spelling)));
            notation.arrays[access.array].clone() + &subscripts.collect::<String>()
        };
        let text = body.lines(element, &spelling).join(" ");
        self.line(&inside, &format!("{text}  // {names}"));
        head.iter().for_each(|_| self.line(place, "}"));
        Ok(())
    }
}

fn up_to(last: &Index, spelling: Spelling) -> String {
    if last.constant_term() < 0 {
        format!("< {}", (last + 1).text(spelling))
    } else {
        format!("<= {}", last.text(spelling))
    }
}

/// A condition as the range of each counter, as far as it is convex.
fn ranges(mut cond: Cond, counters: &[Var], spelling: Spelling) -> String {
    let mut parts = Vec::new();
    for &counter in counters.iter().rev() {
        let (lower, upper, rest) = separate(&cond, counter);
        let first = greatest(lower).map_or(String::new(), |first| format!("{} <= ", first.text(spelling)));
        let last = least(upper).map_or(String::new(), |last| format!(" {}", up_to(&last, spelling)));
        parts.insert(0, format!("{first}{}{last}", spelling(counter)));
        cond = rest;
    }
    parts.extend((!cond.is_true()).then(|| cond.text(spelling)));
    parts.join(", ")
}

/// Where each statement lies along a dimension, in its own counters.
fn positions(tree: &Tree, dim: &[Index], place: &Place) -> String {
    let mut positions = BTreeSet::new();
    for (piece, position) in tree.pieces.iter().zip(dim) {
        let notation = Notation::at(place.scop, &place.scop.statements[piece.statement]);
        let text = position.text(&|var| place.names.get(&var).cloned().unwrap_or_else(|| notation.var(var)));
        positions.insert((piece.statement, text));
    }
    Vec::from_iter(positions.into_iter().map(|(statement, text)| format!("S{statement} at {text}"))).join(", ")
}

fn role_in_words(role: Role) -> Option<String> {
    Some(match role {
        Role::Sequential => return None,
        Role::Shared => "shared among threads".into(),
        Role::Pipelined => "threads take them in turn, as a wavefront".into(),
        Role::Stages => "each waits for its neighbour in the row before".into(),
        Role::Vector => "in vector lanes".into(),
        Role::Jammed(count) => format!("{count} at a time"),
        Role::Blocks(dimension) => format!("blocks along {}", ["x", "y", "z"][dimension]),
        Role::Threads { count, .. } => format!("on {count} threads of the block"),
    })
}

fn register_tiles(tree: &Tree, contraction: &Contraction, place: &Place) -> String {
    let (Contraction { row, column, steps, blocking }, spelling) = (contraction, place.spelling(&tree.pieces[0]));
    let shape = blocking
        .map_or(String::new(), |Blocking { registers, .. }| format!("{}×{} ", registers.rows, registers.columns()));
    let steps = Vec::from_iter(steps.iter().map(|step| spelling(step.0))).join(", ");
    let threads = if tree.shape.is_shared() { ", shared among threads" } else { "" };
    format!(
        "{shape}register tiles over {} and {}, with steps along {steps}{threads}",
        spelling(*row),
        spelling(*column)
    )
}
