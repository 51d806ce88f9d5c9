//! As many steps of a loop as there are lanes, on squares of its arrays that are transposed in registers.

use super::window::{Place, Window};
use polyopt_model::{Address, Binary, Computation, Index, Kind, Lanes, Node, Op, Type, Var};

pub struct Square {
    pub step: Var,
    /// The step at which it begins.
    pub start: Var,
    pub lanes: Lanes,
    /// Each with the buffer that stands for its registers.
    pub windows: Vec<(Window, usize)>,
}

impl Square {
    pub fn node(&self, runs: &[Computation<Address>]) -> Node {
        let (side, mut before, mut after) = (self.lanes.count, Vec::new(), Vec::new());
        for held @ (window, _) in &self.windows {
            for rows in window.vectors() {
                let first = window.stored_shift(rows).unwrap_or(window.columns().end - side);
                let [in_memory, in_registers] = self.sides(held, Place { rows, shift: first });
                // LLVM drops the loads of columns that are written before they are read.
                before.push(transposition(&in_memory, &in_registers, window.ty));
                before.extend(window.columns().filter(|shift| !(first..first + side).contains(shift)).map(|shift| {
                    let place = Place { rows, shift };
                    Computation::copy(self.in_memory(window, place), self.in_registers(held, place), window.ty)
                }));
                after.extend(window.stored_shift(rows).map(|_| transposition(&in_registers, &in_memory, window.ty)));
            }
        }
        let steps = (0..side).flat_map(|n| runs.iter().map(move |run| self.one_step(run, n)));
        let all = before.into_iter().chain(steps).chain(after).map(|run| Node::Run(run, Some(self.lanes)));
        Node::Block([Node::Let(self.lanes.var, 0.into())].into_iter().chain(all).collect())
    }

    fn in_memory(&self, window: &Window, Place { rows, shift }: Place) -> Address {
        let offset = window.anchor.offset.with(self.step, &(Index::from(self.start) + shift));
        Address { offset: offset + &window.row_bytes * rows, ..window.anchor }
    }

    fn in_registers(&self, (window, buffer): &(Window, usize), Place { rows, shift }: Place) -> Address {
        let (columns, above) = (window.columns(), window.vectors().range(..rows).count() as i64);
        let vector = above * (columns.end - columns.start) + shift - columns.start;
        Address {
            buffer: *buffer,
            offset: (Index::from(self.lanes.var) + vector * self.lanes.count) * window.ty.bytes(),
        }
    }

    /// A vector along one row of memory, with the element at `place` of row `row` in lane `lane`.
    fn along_row(&self, window: &Window, place: Place, row: i64, lane: i64) -> Address {
        let offset = self.in_memory(window, place).offset.with(self.lanes.var, &row.into());
        Address { offset: offset + (Index::from(self.lanes.var) - lane) * window.ty.bytes(), ..window.anchor }
    }

    /// The rows and the columns of the square with this corner, in the order of addresses.
    fn sides(&self, held: &(Window, usize), corner: Place) -> [Vec<Address>; 2] {
        let side = self.lanes.count;
        let column = |n| Place { shift: corner.shift + if held.0.step_bytes > 0 { n } else { side - 1 - n }, ..corner };
        let rows = (0..side).map(|row| self.along_row(&held.0, column(0), row, 0)).collect();
        [rows, (0..side).map(|n| self.in_registers(held, column(n))).collect()]
    }

    fn one_step(&self, run: &Computation<Address>, n: i64) -> Computation<Address> {
        let at = |index: &Index| index.with(self.step, &(Index::from(self.start) + n));
        let (mut body, mut moved) = (Computation::default(), Vec::new());
        for op in &run.ops {
            let served = op.place().and_then(|address| {
                let held = self.windows.iter().find(|held| held.0.serves((op, address)))?;
                let place = held.0.locate((op, address))?;
                Some((held, Place { shift: place.shift + n, ..place }))
            });
            let op = op.map(&mut |address| Address { offset: at(&address.offset), ..*address }, &at);
            let op = op.rewired(|input| moved[input]);
            moved.push(match served {
                None => body.push(op),
                Some((held, place)) if op.is_store() => {
                    body.push(Op { kind: Kind::Store(self.in_registers(held, place)), ..op })
                }
                Some((held, place)) => {
                    let (value, zero) =
                        (self.column(&mut body, held, place, op.guard), body.add(Kind::Constant(0), op.ty, &[]));
                    op.guard.map_or(value, |guard| body.add(Kind::Select, op.ty, &[guard, value, zero]))
                }
            });
        }
        body
    }

    /// A column that is one row off slides across the lanes, and gets its last element from the next vector or memory.
    fn column(
        &self,
        body: &mut Computation<Address>,
        held: &(Window, usize),
        place: Place,
        guard: Option<usize>,
    ) -> usize {
        let (window, side) = (&held.0, self.lanes.count);
        let mut load = |rows| body.add(Kind::Load(self.in_registers(held, Place { rows, ..place })), window.ty, &[]);
        if window.holds(place.rows) {
            return load(place.rows);
        }
        let off = if window.holds(place.rows - 1) { 1 } else { -1 };
        let (near, beyond) = (load(place.rows - off), place.rows - off + off * side);
        // The lane that lacks its element, and the one in which the next vector has it.
        let (lacking, having) = if off > 0 { (side - 1, 0) } else { (0, side - 1) };
        let (far, having) = match guard {
            _ if window.holds(beyond) => (load(beyond), having),
            None => {
                let edge = self.along_row(window, place, lacking, 0);
                let edge = Address { offset: edge.offset.with(self.lanes.var, &0.into()), ..edge };
                (body.add(Kind::Load(edge), window.ty, &[]), having)
            }
            Some(guard) => {
                let lane = body.add(Kind::Index(Index::from(self.lanes.var) - lacking), Type::Int(32), &[]);
                let zero = body.add(Kind::Constant(0), Type::Int(32), &[]);
                let is_edge = body.add(Kind::Compare("eq"), Type::BOOL, &[lane, zero]);
                let guard = Some(body.add(Kind::Binary(Binary::And), Type::BOOL, &[guard, is_edge]));
                let edge = Kind::Load(self.along_row(window, place, lacking, lacking));
                (body.push(Op { guard, ..Op::new(edge, window.ty, &[]) }), lacking)
            }
        };
        let order = (0..side).map(|lane| if lane == lacking { side + having } else { lane + off });
        body.add(Kind::Shuffle(order.collect()), window.ty, &[near, far])
    }
}

/// Loads a square's vectors, and stores those of its transpose.
fn transposition(from: &[Address], to: &[Address], ty: Type) -> Computation<Address> {
    let (mut body, side) = (Computation::default(), from.len());
    let mut vectors: Vec<usize> = from.iter().map(|place| body.add(Kind::Load(place.clone()), ty, &[])).collect();
    // Pairs of vectors exchange blocks of lanes. The widest go first: processors can often move those as they load.
    for block in (0..side.ilog2()).rev().map(|level| 1 << level) {
        let exchanged = |n: usize| {
            let source = |lane: usize| (lane & !block) + (n & block) + if lane & block == 0 { 0 } else { side };
            let order = (0..side).map(|lane| source(lane) as i64).collect();
            body.add(Kind::Shuffle(order), ty, &[vectors[n & !block], vectors[n | block]])
        };
        vectors = (0..side).map(exchanged).collect();
    }
    for (place, vector) in to.iter().zip(vectors) {
        body.add(Kind::Store(place.clone()), ty, &[vector]);
    }
    body
}
