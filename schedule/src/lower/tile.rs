//! One register tile: its elements stay in vector registers while the steps run in their order.
//!
//! A tile that the domain covers only in part goes through a copy on the stack, so that the same loop serves it.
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

    /// The greatest or least value in the tile of an index that is monotone in the row and in the column.
    fn extreme(&self, index: &Index, is_greatest: bool) -> Index {
        let (down, across) = (self.shape.rows - 1, self.shape.columns() - 1);
        let slopes = [self.row, self.column].map(|var| index.stride(var).and_then(|stride| stride.as_constant()));
        let corners = match slopes {
            [Some(a), Some(b)] => {
                vec![(down * i64::from((a > 0) == is_greatest), across * i64::from((b > 0) == is_greatest))]
            }
            _ => vec![(0, 0), (0, across), (down, 0), (down, across)],
        };
        let values = corners.into_iter().map(|(down, across)| self.at(index, &down.into(), &across.into()));
        if is_greatest { greatest(values) } else { least(values) }.unwrap_or_default()
    }

    /// That each constraint on cells holds in the whole tile, or else somewhere in it.
    fn covers(&self, everywhere: bool) -> Cond {
        Cond::all(self.cells.conjuncts().iter().map(|part| match part {
            Cond::NonNegative(index) => self.extreme(index, !everywhere).is_ge(0),
            Cond::Zero(index) => self.extreme(index, !everywhere).is_ge(0) & self.extreme(index, everywhere).is_le(0),
            other => other.clone(),
        }))
    }

    fn local(&self, buffer: usize, down: &Index, across: &Index) -> Address {
        Address { buffer, offset: (down * self.shape.columns() + across) * self.operands.ty.bytes() }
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

impl Lowering<'_> {
    pub(super) fn tile(&mut self, tile: &Tile) -> Node {
        let (shape, ty) = (tile.shape, tile.operands.ty);
        let bytes = shape.rows * shape.columns() * ty.bytes();
        let registers = self.add_buffer(Buffer::Stack { name: "tile".into(), bytes });
        let edge = self.add_buffer(Buffer::Stack { name: "edge".into(), bytes: bytes + 1 });
        let flags = Address { buffer: edge, offset: bytes.into() };
        let [step, lane, down, across, first, last] = [(); 6].map(|()| self.names.fresh());
        let target = |down: &Index, across: &Index| {
            self.address(&tile.operands.target.map(&|index| tile.at(index, down, across)))
        };
        let scalar_loop =
            |var, first: Index, last: Index, body| Node::repeat_as(LoopKind::Unrolled(1), var, first, last, 1, body);
        let lanes = Some(Lanes { var: lane, count: shape.lanes }).filter(|lanes| lanes.count > 1);
        let in_row = |each: &dyn Fn(&Index) -> Computation<Address>| {
            Node::Block(
                (0..shape.vectors)
                    .map(|vector| Node::Run(each(&(Index::from(lane) + vector * shape.lanes)), lanes))
                    .collect(),
            )
        };
        // Two registers are written as one vector, which a CPU with wider ones can then take whole.
        let both = Some(Lanes { var: lane, count: shape.columns() }).filter(|_| shape.vectors == 2 && shape.lanes > 1);
        let in_tile = |each: &dyn Fn(&Index, &Index) -> Computation<Address>| {
            let row = |down: i64| match both {
                Some(_) => Node::Run(each(&down.into(), &lane.into()), both),
                None => in_row(&|across| each(&down.into(), across)),
            };
            Node::Block((0..shape.rows).map(row).collect())
        };
        let copy = |from: Address, to: Address, forwards: bool| {
            if forwards { Computation::copy(from, to, ty) } else { Computation::copy(to, from, ty) }
        };
        let each_row = |body| scalar_loop(down, 0.into(), (shape.rows - 1).into(), body);
        let partial = |loads: bool| {
            let down = Index::from(down);
            let moved = |cells: &Cond| {
                in_row(&|across| {
                    let is_cell = cells.map(&mut |index| tile.at(index, &down, across));
                    moved_if(is_cell, [target(&down, across), tile.local(edge, &down, across)], loads, ty)
                })
            };
            // A masked access is slow on a page that is not there, as beyond the last row.
            let (of_cell, of_row) =
                tile.cells.conjuncts().iter().cloned().partition::<Vec<_>, _>(|part| part.uses(tile.column));
            let is_row = Cond::all(of_row).map(&mut |index| tile.at(index, &down, &Index::default()));
            each_row(Node::either(
                is_row,
                moved(&Cond::all(of_cell)),
                if loads { moved(&Cond::FALSE) } else { Node::NOTHING },
            ))
        };

        let from = |is_greatest| {
            greatest(tile.lower.iter().map(|bound| tile.extreme(bound, is_greatest)).chain([tile.steps.0.into()]))
                .unwrap_or_default()
        };
        let to = |is_greatest| {
            least(tile.upper.iter().map(|bound| tile.extreme(bound, is_greatest)).chain([tile.steps.1.into()]))
                .unwrap_or_default()
        };
        let masked = |needed: bool, first: Index, last: Index| {
            let down = Index::from(down);
            let rows =
                each_row(in_row(&|across| tile.update(tile.local(edge, &down, across), step, &down, across, true)));
            if needed { scalar_loop(step, first, last, rows) } else { Node::NOTHING }
        };
        let head = masked(!tile.lower.is_empty(), from(false), (Index::from(first) - 1).at_most(to(true)));
        let tail = masked(!tile.upper.is_empty(), (Index::from(last) + 1).at_least(first), to(true));
        let is_whole = tile.covers(true) & from(false).equals(from(true)) & to(false).equals(to(true));
        // The next tile along the rows.
        let lines = || (shape.columns()..2 * shape.columns()).rev().step_by((CACHE_LINE / ty.bytes()) as usize);
        let ahead = (0..shape.rows).flat_map(|down| lines().map(move |across| (down, across)));
        let ahead = ahead.map(|(down, across)| Node::Prefetch(target(&down.into(), &across.into())));
        let all_steps =
            in_tile(&|down, across| tile.update(tile.local(registers, down, across), step, down, across, false));
        let in_registers = |place: &dyn Fn(&Index, &Index) -> Address| {
            let moved =
                |loads| in_tile(&|down, across| copy(place(down, across), tile.local(registers, down, across), loads));
            let unrolled = LoopKind::Unrolled(REGISTER_TILE_UNROLLING);
            let steps = Node::repeat_as(unrolled, step, first.into(), last.into(), 1, all_steps.clone());
            let (zero, origin) = (Index::default(), -Index::from(tile.steps.0));
            let panels =
                [tile.rows, tile.columns].into_iter().zip(tile.strips).filter(|side| !side.0.values.is_empty());
            let starts = panels.map(|(panel, strip)| panel.address(strip, &origin, 0, &zero, ty));
            let starts = starts.chain((0..shape.rows).map(|down| place(&down.into(), &zero))).collect();
            Node::Procedure(
                starts,
                Box::new(Node::Block(vec![Node::Let(lane, 0.into()), moved(true), steps, moved(false)])),
            )
        };
        let cell_by_cell = || {
            let (down, across) = (Index::from(down), Index::from(across));
            let own = |bounds: &[Index], block: Var| -> Vec<Index> {
                bounds.iter().map(|bound| tile.at(bound, &down, &across)).chain([block.into()]).collect()
            };
            let first = greatest(own(&tile.lower, tile.steps.0)).unwrap_or_default();
            let last = least(own(&tile.upper, tile.steps.1)).unwrap_or_default();
            let update = Node::Run(tile.update(target(&down, &across), step, &down, &across, false), None);
            scalar_loop(step, first, last, update).only_if(tile.cells.map(&mut |index| tile.at(index, &down, &across)))
        };
        let (begin, end) = if tile.operands.body.ops.iter().any(|op| op.ty.is_floating()) {
            let again = each_row(scalar_loop(across, 0.into(), (shape.columns() - 1).into(), cell_by_cell()));
            (Node::SaveFlags(flags.clone()), Node::RestoreFlags(flags, Box::new(again), Box::new(partial(false))))
        } else {
            (Node::NOTHING, partial(false))
        };
        Node::Block(vec![
            Node::Let(lane, 0.into()),
            Node::Let(first, from(true)),
            Node::Let(last, to(false)),
            Node::either(
                is_whole,
                Node::Block(ahead.chain([in_registers(&target)]).collect()),
                Node::Block(vec![
                    partial(true),
                    begin,
                    head,
                    in_registers(&|down, across| tile.local(edge, down, across)),
                    tail,
                    end,
                ]),
            ),
        ])
        .only_if(tile.covers(false))
    }
}
