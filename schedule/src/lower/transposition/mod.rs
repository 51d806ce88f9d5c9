//! A loop along several rows at once, with one row in each lane.
//!
//! Gathering a column costs a load and a shuffle for each element. So the loop takes a square of each array at a
//! time, with whole vectors along the rows, and transposes it in registers. Recurrences then stay in registers too,
//! even those that go from row to row on a diagonal.

mod square;
mod window;

use super::Lowering;
use crate::analysis::bounds::short_side;
use crate::analysis::bounds::{Bounds, bounds};
use crate::cost::cpu::{MAX_SQUARE_OPS, MAX_SQUARE_SIDE};
use crate::tree::{Role, Shape, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Address, Buffer, Computation, Cond, Index, Lanes, LoopKind, Node, Var};
use square::Square;
use window::Window;

impl Lowering<'_> {
    /// A sequential loop in squares, if its body is a few lanes in different rows. `inside` holds in all its steps.
    pub(super) fn loop_in_squares(
        &mut self,
        step: Var,
        range: &Bounds,
        body: &Tree,
        inside: &Set,
    ) -> Result<Option<Node>> {
        if self.is_rare || self.block.is_some() {
            return Ok(None);
        }
        let Some(full) = with_all_lanes(step, body)? else { return Ok(None) };
        let (steps, counted) = (bounds(&full, step, &Set::all())?, self.straight_loops);
        let whole = self.alone(body, &inside.and(&full))?;
        let Some((square, runs)) = self.square(step, &whole) else {
            self.straight_loops = counted;
            return Ok(None);
        };
        self.is_rare = true;
        let scalar = self.alone(body, inside)?;
        self.is_rare = false;
        // A partial strip takes only the scalar loop, so it needs no version of its own.
        self.straight_loops = counted;

        let (side, windows) = (square.lanes.count, || square.windows.iter().map(|held| &held.0));
        let margin = |end: usize| windows().map(|window| window.margins()[end]).max().unwrap_or(0);
        // Otherwise one element could be in two rows of a window, its edges included.
        let are_wide = Cond::all(windows().filter(|window| !window.stores.is_empty()).map(|window| {
            let least = window.columns().count() as i64 * window.ty.bytes();
            window.row_bytes.is_ge(least) | window.row_bytes.is_le(-least)
        }));
        let [first, rest, part] = [(); 3].map(|()| self.names.fresh());
        let last = steps.last.at_most(&range.last) - margin(1);
        let count = Index::select(steps.exists & are_wide, (last - first + 1).at_least(0).floor_div(side), 0.into());
        let is_before = Index::from(part).equals(0);
        let from = Index::select(is_before.clone(), range.first.clone(), rest.into());
        let to = Index::select(is_before.clone(), range.last.at_most(Index::from(first) - 1), range.last.clone());
        let exactly = |var, first, last, by, body| Node::repeat_as(LoopKind::Unrolled(1), var, first, last, by, body);
        let squares = exactly(square.start, first.into(), Index::from(rest) - 1, side, square.node(&runs));
        let parts = Node::Block(vec![exactly(step, from, to, 1, scalar), squares.only_if(is_before)]);
        Ok(Some(Node::Block(vec![
            Node::Let(first, steps.first.at_least(&range.first) + margin(0)),
            Node::Let(rest, count * side + first),
            exactly(part, 0.into(), 1.into(), 1, parts),
        ])))
    }

    /// `None` unless the body is vectors without control flow, of which some have their lanes in different rows.
    fn square(&mut self, step: Var, body: &Node) -> Option<(Square, Vec<Computation<Address>>)> {
        let (lane, mut runs) = (self.names.fresh(), Vec::new());
        flatten(body, lane, &mut None, &mut runs)?;
        let side = runs.first()?.1;
        let operations: usize = runs.iter().map(|run| run.0.ops.len()).sum();
        if runs.iter().any(|run| run.1 != side) || side < 2 || operations as i64 * side > MAX_SQUARE_OPS {
            return None;
        }
        let (runs, lanes): (Vec<_>, _) =
            (runs.into_iter().map(|run| run.0).collect(), Lanes { var: lane, count: side });
        let mut windows = Vec::new();
        for window in body.buffers().into_iter().flat_map(|buffer| Window::all_on(buffer, &runs, step, lanes)) {
            let bytes = (window.vectors().len() * window.columns().count()) as i64 * side * window.ty.bytes();
            let name = format!("{}.square", self.buffers[window.anchor.buffer].name());
            windows.push((window, self.add_buffer(Buffer::Stack { name, bytes })));
        }
        (!windows.is_empty()).then(|| (Square { step, start: self.names.fresh(), lanes, windows }, runs))
    }
}

/// The steps at which a body of short vector loops has all its lanes, if they are one range with exact bounds.
fn with_all_lanes(step: Var, body: &Tree) -> Result<Option<Set>> {
    let loops = if let Shape::Sequence(children) = &body.shape { children } else { std::slice::from_ref(body) };
    let mut full = Cond::TRUE;
    for tree in loops {
        let Shape::Loop { var, role: Role::Vector, body, .. } = &tree.shape else { return Ok(None) };
        for piece in &body.pieces {
            let lanes = piece.set.without_counters().simplified();
            let Some((first, length @ 2..=MAX_SQUARE_SIDE)) = short_side(&lanes, *var)? else { return Ok(None) };
            let [cond] = &lanes.piece_conds()?[..] else { return Ok(None) };
            if first.uses(step) || cond.divisions() > 0 {
                return Ok(None);
            }
            full = full & cond.with(*var, &first) & cond.with(*var, &(&first + (length - 1)));
        }
    }
    let full = Set::new(&full).simplified();
    Ok((!loops.is_empty() && !full.has_divisions()? && !full.is_empty()?).then_some(full))
}

/// The computations of a body with their numbers of lanes, all in terms of `lane`, which counts from zero.
fn flatten(
    node: &Node,
    lane: Var,
    bound: &mut Option<(Var, Index)>,
    runs: &mut Vec<(Computation<Address>, i64)>,
) -> Option<()> {
    match node {
        Node::Block(nodes) => {
            let mut inner = bound.clone();
            nodes.iter().try_for_each(|node| flatten(node, lane, &mut inner, runs))?;
        }
        Node::Let(var, first) if bound.is_none() => *bound = Some((*var, first + lane)),
        Node::Run(computation, Some(lanes)) => {
            let (var, value) = bound.as_ref().filter(|bound| bound.0 == lanes.var)?;
            let change = |index: &Index| index.with(*var, value);
            let run = computation.map(|address| Address { offset: change(&address.offset), ..*address }, change);
            runs.push((run, lanes.count));
        }
        _ => return None,
    }
    Some(())
}
