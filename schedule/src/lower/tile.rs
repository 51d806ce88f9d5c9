//! One register tile: its elements stay in vector registers while the steps run in their order.
//!
//! A tile that the domain covers only in part goes through a copy on the stack, so that the same loop serves it.
//! Its vectors that hold no cell are left out.
//! Steps that only some of its elements take run before and after that loop, under a mask.
//! Its other lanes compute what the source does not. If the tile raises a new exception flag, it is done again without
//! them. Flags stay set, so that is rare.

use super::Lowering;
use super::panel::Panel;
use crate::analysis::bounds::{greatest, least};
use crate::analysis::contraction::Operands;
use crate::cost::cpu::{CACHE_LINE, REGISTER_TILE_UNROLLING};
use crate::tree::RegisterTile;
use polyopt_model::{Address, Binary, Buffer, Computation, Cond, Index, Kind, Lanes, LoopKind, Node, Op, Type, Var};

/// What lanes without an instance compute on. 1 seldom raises an exception, and stale values could be slow denormals.
pub fn padding(ty: Type) -> Kind<Address> {
    Kind::Constant(match ty {
        Type::Float => 1f32.to_bits().into(),
        Type::Double => 1f64.to_bits(),
        _ => 0,
    })
}

pub struct Tile<'a> {
    pub operands: &'a Operands,
    pub shape: RegisterTile,
    pub rows: &'a Panel,
    pub columns: &'a Panel,
    pub row: Var,
    pub column: Var,
    /// The numbers of the tile's row strip and column strip.
    pub strips: [Var; 2],
    /// The first and last step of the block.
    pub steps: (Var, Var),
    /// The rows and columns that have an instance in the block.
    pub cells: Cond,
    /// Bounds on the step that depend on the row or the column.
    pub lower: Vec<Index>,
    pub upper: Vec<Index>,
}

impl Tile<'_> {
    /// An index of the cell at this distance from the tile's corner.
    fn at(&self, index: &Index, down: &Index, across: &Index) -> Index {
        let row = Index::from(self.strips[0]) * self.rows.width + self.rows.first + down;
        let column = Index::from(self.strips[1]) * self.columns.width + self.columns.first + across;
        index.substitute(&|var| {
            [(self.row, &row), (self.column, &column)].iter().find(|pair| pair.0 == var).map(|pair| pair.1.clone())
        })
    }

    /// The first and the last distance from the corner of the columns in its vectors from `first` to before `end`.
    fn columns_in(&self, first: i64, end: impl Into<Index>) -> [Index; 2] {
        [(first * self.shape.lanes).into(), end.into() * self.shape.lanes - 1]
    }

    /// The greatest or least value in some columns of an index that is monotone in the row and in the column.
    fn extreme(&self, index: &Index, columns: &[Index; 2], is_greatest: bool) -> Index {
        let slopes = [self.row, self.column].map(|var| index.stride(var).and_then(|stride| stride.as_constant()));
        let corners = match slopes {
            [Some(a), Some(b)] => vec![[a, b].map(|slope| usize::from((slope > 0) == is_greatest))],
            _ => vec![[0, 0], [0, 1], [1, 0], [1, 1]],
        };
        let at = |[down, across]: [usize; 2]| {
            self.at(index, &(down as i64 * (self.shape.rows - 1)).into(), &columns[across])
        };
        let values = corners.into_iter().map(at);
        if is_greatest { greatest(values) } else { least(values) }.unwrap_or_default()
    }

    /// That each constraint holds in all of some columns, or else somewhere in them.
    fn covers(&self, cells: &Cond, columns: &[Index; 2], everywhere: bool) -> Cond {
        let extreme = |index, is_greatest| self.extreme(index, columns, is_greatest);
        Cond::all(cells.conjuncts().iter().map(|part| match part {
            Cond::NonNegative(index) => extreme(index, !everywhere).is_ge(0),
            Cond::Zero(index) => extreme(index, !everywhere).is_ge(0) & extreme(index, everywhere).is_le(0),
            other => other.clone(),
        }))
    }

    /// The constraints on cells that speak of the column, and the others.
    fn constraints(&self) -> [Cond; 2] {
        [true, false].map(|wanted| {
            Cond::all(self.cells.conjuncts().iter().filter(|part| part.uses(self.column) == wanted).cloned())
        })
    }

    /// How many vectors reach as far as its last cell.
    fn needed_vectors(&self) -> Index {
        let [of_column, _] = self.constraints();
        (1..self.shape.vectors).fold(1.into(), |fewer, first| {
            let has_cells = self.covers(&of_column, &self.columns_in(first, self.shape.vectors), false);
            Index::select(has_cells, (first + 1).into(), fewer)
        })
    }

    /// Sums of bytes are wider in registers than in memory.
    fn type_in_registers(&self) -> Type {
        self.operands.body.stores().next().map_or(self.operands.ty, |(store, _)| store.ty)
    }

    fn local(&self, buffer: usize, ty: Type, down: &Index, across: &Index) -> Address {
        Address { buffer, offset: (down * self.shape.columns() + across) * ty.bytes() }
    }

    /// One step of the cells from (`down`, `across`) on, which lie at `cell`.
    fn update(&self, cell: Address, step: Var, down: &Index, across: &Index, is_masked: bool) -> Computation<Address> {
        let (operands, in_block) = (self.operands, Index::from(step) - self.steps.0);
        let mut body = operands.body.map(|_| cell.clone(), Index::clone);
        for (panel, strip, lane) in [(self.rows, self.strips[0], down), (self.columns, self.strips[1], across)] {
            for (number, &position) in panel.values.iter().enumerate() {
                let ty = body.ops[position].ty;
                body.ops[position] = Op::new(Kind::Load(panel.address(strip, &in_block, number, lane, ty)), ty, &[]);
            }
        }
        if is_masked && let Some(store) = body.ops.pop() {
            let zero = body.add(Kind::Constant(0), Type::INDEX, &[]);
            let mut takes = body.add(Kind::Constant(1), Type::BOOL, &[]);
            for room in self
                .lower
                .iter()
                .map(|bound| Index::from(step) - bound)
                .chain(self.upper.iter().map(|bound| bound - step))
            {
                let room = body.add(Kind::Index(self.at(&room, down, across)), Type::INDEX, &[]);
                let within = body.add(Kind::Compare("sge"), Type::BOOL, &[room, zero]);
                takes = body.add(Kind::Binary(Binary::And), Type::BOOL, &[takes, within]);
            }
            let old = body.add(Kind::Load(cell.clone()), store.ty, &[]);
            let new = body.add(Kind::Select, store.ty, &[takes, store.args[0], old]);
            body.add(Kind::Store(cell), store.ty, &[new]);
        }
        body.pruned()
    }
}

/// Copies an element between the target and the stack where it is one of the domain's. Others are loaded as padding.
fn moved_if(is_cell: Cond, [target, local]: [Address; 2], loads: bool, ty: Type) -> Computation<Address> {
    let mut body = Computation::default();
    let is_cell = body.add(Kind::Test(is_cell), Type::BOOL, &[]);
    if loads {
        let value = body.push(Op { guard: Some(is_cell), ..Op::new(Kind::Load(target), ty, &[]) });
        let padding = body.add(padding(ty), ty, &[]);
        let value = body.add(Kind::Select, ty, &[is_cell, value, padding]);
        body.add(Kind::Store(local), ty, &[value]);
    } else {
        let value = body.add(Kind::Load(local), ty, &[]);
        body.push(Op { guard: Some(is_cell), ..Op::new(Kind::Store(target), ty, &[value]) });
    }
    body
}

/// Copies an element, and gives it another width.
fn resized([from, to]: [(Address, Type); 2]) -> Computation<Address> {
    let mut body = Computation::default();
    let mut value = body.add(Kind::Load(from.0), from.1, &[]);
    if from.1 != to.1 {
        value = body.add(Kind::Cast(if from.1 < to.1 { "zext" } else { "trunc" }), to.1, &[value]);
    }
    body.add(Kind::Store(to.0), to.1, &[value]);
    body
}

fn scalar_loop(var: Var, first: Index, last: Index, body: Node) -> Node {
    Node::repeat_as(LoopKind::Unrolled(1), var, first, last, 1, body)
}

/// The place of the cell at a distance down and across from a tile's corner.
type Place<'a> = &'a dyn Fn(&Index, &Index) -> Address;

impl Lowering<'_> {
    /// Takes the steps from `first` to `last`, in so many vectors of each row.
    fn in_registers(&mut self, tile: &Tile, place: Place, vectors: i64, [first, last]: [Var; 2]) -> Node {
        let (shape, held, zero) = (tile.shape, tile.type_in_registers(), Index::default());
        let registers =
            self.add_buffer(Buffer::Stack { name: "tile".into(), bytes: shape.rows * shape.columns() * held.bytes() });
        let [step, lane] = [(); 2].map(|()| self.names.fresh());
        // Two registers are written as one vector, which a CPU with wider ones can then take whole.
        let is_plain = !tile.operands.body.ops.iter().any(|op| matches!(op.kind, Kind::Packed(_)));
        let count = shape.lanes * if shape.vectors == 2 && is_plain && shape.lanes > 1 { vectors } else { 1 };
        let in_tile = |each: &dyn Fn(&Index, &Index) -> Computation<Address>| {
            let columns = || (0..vectors * shape.lanes).step_by(count as usize);
            let corners = (0..shape.rows).flat_map(|down| columns().map(move |across| (down, across)));
            let lanes = Some(Lanes { var: lane, count }).filter(|_| count > 1);
            Node::Block(
                corners
                    .map(|(down, across)| Node::Run(each(&down.into(), &(Index::from(lane) + across)), lanes))
                    .collect(),
            )
        };
        let moved = |loads: bool| {
            in_tile(&|down, across| {
                let mut ends =
                    [(place(down, across), tile.operands.ty), (tile.local(registers, held, down, across), held)];
                ends.rotate_left(usize::from(!loads));
                resized(ends)
            })
        };
        let one_step =
            in_tile(&|down, across| tile.update(tile.local(registers, held, down, across), step, down, across, false));
        // NEON multiplies by a lane, and LLVM would load those of the next step early, and spill.
        let is_neon = (self.machine.vector_bytes, self.machine.vector_registers) == (16, 32);
        let unrolled =
            LoopKind::Unrolled(if vectors == shape.vectors && !is_neon { REGISTER_TILE_UNROLLING } else { 1 });
        let steps = Node::repeat_as(unrolled, step, first.into(), last.into(), 1, one_step);
        let (origin, types) = (-Index::from(tile.steps.0), |value: usize| tile.operands.body.ops[value].ty);
        let panels = [tile.rows, tile.columns].into_iter().zip(tile.strips);
        let starts = panels.flat_map(|(panel, strip)| panel.starts(strip, &origin, types));
        let starts = starts.chain((0..shape.rows).map(|down| place(&down.into(), &zero))).collect();
        Node::Procedure(
            starts,
            Box::new(Node::Block(vec![Node::Let(lane, 0.into()), moved(true), steps, moved(false)])),
        )
    }

    pub(super) fn tile(&mut self, tile: &Tile) -> Node {
        let (shape, ty) = (tile.shape, tile.operands.ty);
        let bytes = shape.rows * shape.columns() * ty.bytes();
        let edge = self.add_buffer(Buffer::Stack { name: "edge".into(), bytes: bytes + 1 });
        let flags = Address { buffer: edge, offset: bytes.into() };
        let [step, down, across, first, last, vectors] = [(); 6].map(|()| self.names.fresh());
        let target = self.address(&tile.operands.target);
        let target = |down: &Index, across: &Index| Address { offset: tile.at(&target.offset, down, across), ..target };
        let copy = |down: &Index, across: &Index| tile.local(edge, ty, down, across);
        let (needed, all) = (tile.needed_vectors(), tile.columns_in(0, shape.vectors));
        let used = if needed.as_constant().is_some() { all.clone() } else { tile.columns_in(0, vectors) };
        let [on_target, on_copy] = [&target as Place, &copy].map(|place| {
            let widest = self.in_registers(tile, place, shape.vectors, [first, last]);
            (1..shape.vectors).filter(|_| used != all).fold(widest, |others, count| {
                Node::either(
                    Index::from(vectors).equals(count),
                    self.in_registers(tile, place, count, [first, last]),
                    others,
                )
            })
        });

        let (row, column) = (Index::from(down), Index::from(across));
        let each_row = |body| scalar_loop(down, 0.into(), (shape.rows - 1).into(), body);
        let in_row = |each: Computation<Address>| {
            let run = Node::Run(each, Some(Lanes { var: across, count: shape.lanes }).filter(|lanes| lanes.count > 1));
            Node::repeat_as(LoopKind::Unrolled(1), across, 0.into(), used[1].clone(), shape.lanes, run)
        };
        let at_cell = |cond: &Cond| cond.map(&mut |index| tile.at(index, &row, &column));
        let partial = |loads: bool| {
            let moved = |cells: &Cond| {
                in_row(moved_if(at_cell(cells), [target(&row, &column), copy(&row, &column)], loads, ty))
            };
            // A masked access is slow on a page that is not there, as beyond the last row.
            let [of_column, of_row] = tile.constraints();
            let outside = if loads { moved(&Cond::FALSE) } else { Node::NOTHING };
            each_row(Node::either(at_cell(&of_row), moved(&of_column), outside))
        };

        let from = |is_greatest| {
            greatest(
                tile.lower.iter().map(|bound| tile.extreme(bound, &used, is_greatest)).chain([tile.steps.0.into()]),
            )
            .unwrap_or_default()
        };
        let to = |is_greatest| {
            least(tile.upper.iter().map(|bound| tile.extreme(bound, &used, is_greatest)).chain([tile.steps.1.into()]))
                .unwrap_or_default()
        };
        let masked = |needed: bool, first: Index, last: Index| {
            let rows = each_row(in_row(tile.update(copy(&row, &column), step, &row, &column, true)));
            if needed { scalar_loop(step, first, last, rows) } else { Node::NOTHING }
        };
        let head = masked(!tile.lower.is_empty(), from(false), (Index::from(first) - 1).at_most(to(true)));
        let tail = masked(!tile.upper.is_empty(), (Index::from(last) + 1).at_least(first), to(true));
        let is_whole =
            tile.covers(&tile.cells, &used, true) & from(false).equals(from(true)) & to(false).equals(to(true));
        // The next tile along the rows.
        let lines = || (shape.columns()..2 * shape.columns()).rev().step_by((CACHE_LINE / ty.bytes()) as usize);
        let ahead = (0..shape.rows).flat_map(|down| lines().map(move |across| (down, across)));
        let ahead = ahead.map(|(down, across)| Node::Prefetch(target(&down.into(), &across.into())));
        let cell_by_cell = || {
            let own = |bounds: &[Index], block: Var| -> Vec<Index> {
                bounds.iter().map(|bound| tile.at(bound, &row, &column)).chain([block.into()]).collect()
            };
            let first = greatest(own(&tile.lower, tile.steps.0)).unwrap_or_default();
            let last = least(own(&tile.upper, tile.steps.1)).unwrap_or_default();
            let update = Node::Run(tile.update(target(&row, &column), step, &row, &column, false), None);
            scalar_loop(step, first, last, update).only_if(at_cell(&tile.cells))
        };
        let (begin, end) = if tile.operands.body.ops.iter().any(|op| op.ty.is_floating()) {
            let again = each_row(scalar_loop(across, 0.into(), (shape.columns() - 1).into(), cell_by_cell()));
            (Node::SaveFlags(flags.clone()), Node::RestoreFlags(flags, Box::new(again), Box::new(partial(false))))
        } else {
            (Node::NOTHING, partial(false))
        };
        Node::Block(vec![
            Node::Let(vectors, needed),
            Node::Let(first, from(true)),
            Node::Let(last, to(false)),
            Node::either(
                is_whole,
                Node::Block(ahead.chain([on_target]).collect()),
                Node::Block(vec![partial(true), begin, head, on_copy, tail, end]),
            ),
        ])
        .only_if(tile.covers(&tile.cells, &all, false))
    }
}
