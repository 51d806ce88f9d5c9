//! A loop along several rows at once, with one row in each lane.
//!
//! Gathering a column costs a load and a shuffle for each element. So the loop takes a square of each array at a
//! time, with whole vectors along the rows, and transposes it in registers. Recurrences then stay in registers too.

use super::Lowering;
use super::bounds::Bounds;
use polyopt_model::{Address, Buffer, Computation, Index, Kind, Lanes, LoopKind, Node, Storage, Type, Var};

/// The loop's body is written out for each step of a square, up to so many operations in all.
const MAX_OPERATIONS: i64 = 1600;
/// How many vectors of rows may lie between two parts of one array.
const MAX_VECTORS: i64 = 8;

/// Accesses to the same rows, a few steps apart.
struct Window {
    /// Of the first access.
    anchor: Address,
    ty: Type,
    /// The bytes from one lane to the next, and 1 or -1 for the way along the row.
    row_bytes: Index,
    direction: i64,
    /// How many steps each access is ahead of the anchor, and whether it stores.
    shifts: Vec<(i64, bool)>,
}

impl Window {
    /// How many steps ahead an address is, if it lies `rows` further down and less than a square away.
    fn shift_of(&self, address: &Address, rows: i64, side: i64) -> Option<i64> {
        let bytes = (&address.offset - &self.anchor.offset - &self.row_bytes * rows).as_constant()?;
        let is_near = address.buffer == self.anchor.buffer && bytes.abs() < side * self.ty.bytes();
        (is_near && bytes % self.ty.bytes() == 0).then(|| bytes / self.ty.bytes() * self.direction)
    }

    fn first(&self) -> i64 {
        self.shifts.iter().map(|shift| shift.0).min().unwrap_or(0)
    }

    fn last(&self) -> i64 {
        self.shifts.iter().map(|shift| shift.0).max().unwrap_or(0)
    }

    fn stored(&self) -> impl Iterator<Item = i64> {
        self.shifts.iter().filter(|shift| shift.1).map(|shift| shift.0)
    }
}

/// One square's worth of the loop.
struct Square {
    step: Var,
    lanes: Lanes,
    /// The step at which it begins.
    start: Var,
}

impl Square {
    fn in_memory(&self, window: &Window, column: i64) -> Address {
        Address { offset: window.anchor.offset.with(self.step, &(Index::from(self.start) + column)), ..window.anchor }
    }

    fn in_registers(&self, window: &Window, buffer: usize, column: i64) -> Address {
        let element = Index::from(self.lanes.var) + (column - window.first()) * self.lanes.count;
        Address { buffer, offset: element * window.ty.bytes() }
    }

    /// The places of the rows and of the columns of the square that begins at a column, in the order of addresses.
    fn sides(&self, window: &Window, buffer: usize, first: i64) -> [Vec<Address>; 2] {
        let Lanes { var: lane, count } = self.lanes;
        let column = |n: i64| first + if window.direction > 0 { n } else { count - 1 - n };
        let corner = self.in_memory(window, column(0));
        let row = |n: i64| Address {
            offset: corner.offset.with(lane, &n.into()) + Index::from(lane) * window.ty.bytes(),
            ..corner
        };
        [(0..count).map(row).collect(), (0..count).map(|n| self.in_registers(window, buffer, column(n))).collect()]
    }
}

impl Lowering<'_> {
    /// `None` unless the body is vectors without control flow, of which some have their lanes in different rows.
    pub(super) fn loop_in_squares(&mut self, step: Var, range: &Bounds, body: &Node) -> Option<Node> {
        let (lane, mut runs) = (self.names.fresh(), Vec::new());
        flatten(body, lane, &mut None, &mut runs)?;
        let side = runs.first()?.1;
        let operations: usize = runs.iter().map(|run| run.0.ops.len()).sum();
        if runs.iter().any(|run| run.1 != side) || side < 2 || operations as i64 * side > MAX_OPERATIONS {
            return None;
        }
        let runs: Vec<_> = runs.into_iter().map(|run| run.0).collect();
        let square = Square { step, lanes: Lanes { var: lane, count: side }, start: self.names.fresh() };
        let buffers = body.buffers().into_iter();
        let windows: Vec<Window> =
            buffers.filter_map(|buffer| self.windows(&runs, buffer, &square)).flatten().collect();
        if windows.is_empty() {
            return None;
        }

        let (mut before, mut after, mut copies) = (Vec::new(), Vec::new(), Vec::new());
        for window in &windows {
            let columns = window.first()..window.last() + side;
            let bytes = (columns.end - columns.start) * side * window.ty.bytes();
            let name = format!("{}.square", self.buffers[window.anchor.buffer].name());
            let copy = self.add_buffer(Buffer::Stack { name, bytes });
            let first = window.stored().next().unwrap_or(window.last());
            let [rows, transposed] = square.sides(window, copy, first);
            // LLVM drops the loads of columns that are written before they are read.
            before.push(transposition(&rows, &transposed, window.ty));
            before.extend(columns.filter(|column| !(first..first + side).contains(column)).map(|column| {
                Computation::copy(
                    square.in_memory(window, column),
                    square.in_registers(window, copy, column),
                    window.ty,
                )
            }));
            after.extend(window.stored().next().map(|_| transposition(&transposed, &rows, window.ty)));
            copies.push(copy);
        }
        let steps = (0..side).flat_map(|n| runs.iter().map(move |run| (n, run))).map(|(n, run)| {
            let at = |index: &Index| index.with(step, &(Index::from(square.start) + n));
            let place = |address: &Address| {
                let mut held = windows.iter().zip(&copies).filter_map(|(window, &copy)| {
                    Some(square.in_registers(window, copy, n + window.shift_of(address, 0, side)?))
                });
                held.next().unwrap_or_else(|| Address { offset: at(&address.offset), ..*address })
            };
            run.map(place, at)
        });
        let all = before.into_iter().chain(steps).chain(after).map(|run| Node::Run(run, Some(square.lanes)));
        let whole = Node::Block([Node::Let(lane, 0.into())].into_iter().chain(all).collect());
        let rest = self.names.fresh();
        let exactly = |var, first, last, by, body| Node::repeat_as(LoopKind::Unrolled(1), var, first, last, by, body);
        Some(Node::Block(vec![
            Node::Let(rest, &range.first + range.count().at_least(0).floor_div(side) * side),
            exactly(square.start, range.first.clone(), Index::from(rest) - 1, side, whole),
            exactly(step, rest.into(), range.last.clone(), 1, body.clone()),
        ]))
    }

    /// All accesses to a buffer, if each walks along rows and no two windows can share a written element.
    fn windows(&self, runs: &[Computation<Address>], buffer: usize, square: &Square) -> Option<Vec<Window>> {
        let (side, mut windows) = (square.lanes.count, Vec::<Window>::new());
        for (op, address) in runs.iter().flat_map(Computation::accesses).filter(|access| access.1.buffer == buffer) {
            let (row_bytes, along) = (address.offset.stride(square.lanes.var)?, address.offset.slope(square.step)?);
            let is_plain = op.guard.is_none() && op.args.len() == usize::from(op.is_store()) && op.ty.fills_its_bytes();
            let is_in_one_row = row_bytes.as_constant().is_some_and(|bytes| bytes.abs() <= op.ty.bytes());
            if !is_plain || is_in_one_row || along.abs() != op.ty.bytes() {
                return None;
            }
            match windows.iter_mut().find_map(|window| Some((window.shift_of(address, 0, side)?, window))) {
                Some((_, window)) if window.ty != op.ty => return None,
                Some((shift, window)) => window.shifts.push((shift, op.is_store())),
                None => {
                    let (anchor, shifts) = (address.clone(), vec![(0, op.is_store())]);
                    windows.push(Window { anchor, ty: op.ty, row_bytes, direction: along.signum(), shifts });
                }
            }
        }
        // Then the steps of a square touch every column in between.
        let are_narrow = windows.iter().all(|window| window.last() - window.first() < side);
        let is_written = windows.iter().any(|window| window.stored().next().is_some());
        (are_narrow && (!is_written || self.are_apart(&windows, side))).then_some(windows)
    }

    /// Whether the windows hold different rows of an array, and each stores to one column at a step.
    /// Subscripts stay in their rows, so an offset of less than a square cannot be another row in disguise.
    fn are_apart(&self, windows: &[Window], side: i64) -> bool {
        let is_by_rows = |window: &Window| match self.scop.arrays.get(window.anchor.buffer).map(|array| &array.storage)
        {
            Some(Storage::Memory { strides, .. }) => strides.iter().rev().skip(1).any(|row| *row == window.row_bytes),
            _ => false,
        };
        let is_below = |upper: &Window, lower: &Window| {
            (1..=MAX_VECTORS).any(|vectors| upper.shift_of(&lower.anchor, vectors * side, 1).is_some())
                && upper.ty == lower.ty
        };
        windows.iter().all(|window| is_by_rows(window) && window.stored().min() == window.stored().max())
            && windows.iter().zip(&windows[1..]).all(|(upper, lower)| is_below(upper, lower))
    }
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

/// Loads a square's vectors, and stores those of its transpose.
fn transposition(from: &[Address], to: &[Address], ty: Type) -> Computation<Address> {
    let mut body = Computation::default();
    let mut vectors: Vec<usize> = from.iter().map(|place| body.add(Kind::Load(place.clone()), ty, &[])).collect();
    // The widest blocks first: processors can often move those as they load.
    for block in (0..from.len().ilog2()).rev().map(|level| 1 << level) {
        let exchanged = |n: usize| {
            let kind = Kind::Interleave { block: block as i64, odd: n & block != 0 };
            body.add(kind, ty, &[vectors[n & !block], vectors[n | block]])
        };
        vectors = (0..from.len()).map(exchanged).collect();
    }
    for (place, vector) in to.iter().zip(vectors) {
        body.add(Kind::Store(place.clone()), ty, &[vector]);
    }
    body
}
