//! One block's tile of a contraction. Each thread keeps some of its elements in registers while the steps run in order.
//!
//! Both sides pass through shared memory, a chunk of steps at a time. The next chunk is fetched into registers
//! while the current one is used, and chunks alternate between two halves of the memory, so each needs one barrier.

use super::Block;
use super::staging::guarded_copy;
use crate::analysis::bounds::short_side;
use crate::analysis::bounds::{VALUE, separate, values_of};
use crate::analysis::contraction::instances_of;
use crate::analysis::contraction::{Operands, Side};
use crate::cost::gpu::{MAX_SHARED_BYTES, PRODUCT_CHUNK, SHARED_ALIGNMENT};
use crate::lower::steps::Steps;
use crate::lower::{Lowering, malformed};
use crate::tree::Contraction;
use crate::tree::Piece;
use polyopt_isl::{Result, Set};
use polyopt_model::{Address, Buffer, Computation, Cond, Index, Kind, LoopKind, Node, Op, Type, Var};

/// The rows or the columns of the tile.
struct Edge {
    counter: Var,
    side: Side,
    first: Index,
    /// So many threads take turns along it, each with `cells` elements. This thread is number `position`.
    threads: i64,
    cells: i64,
    position: Index,
    /// The positions in the computation of the values that go through shared memory.
    values: Vec<usize>,
    slot_bytes: i64,
    buffer: usize,
}

impl Edge {
    fn length(&self) -> i64 {
        self.threads * self.cells
    }

    fn holds(&self) -> Cond {
        Index::from(self.counter).within(&self.first, &self.first + (self.length() - 1))
    }

    /// The value of the counter at one of this thread's cells.
    fn at(&self, cell: i64) -> Index {
        &self.first + &self.position + cell * self.threads
    }

    /// The bytes of one step. The padding spreads a column of steps over the banks.
    fn step_bytes(&self) -> i64 {
        self.values.len() as i64 * self.value_bytes() + SHARED_ALIGNMENT
    }

    fn value_bytes(&self) -> i64 {
        let together = SHARED_ALIGNMENT / self.slot_bytes;
        (self.cells + together - 1) / together * self.threads * SHARED_ALIGNMENT
    }

    /// A thread's cells lie side by side, so that one load fetches several. `slot` counts steps through both halves.
    fn address(&self, slot: &Index, value: usize, thread: &Index, cell: &Index) -> Address {
        let together = SHARED_ALIGNMENT / self.slot_bytes;
        let within = (cell.floor_div(together) * self.threads + thread) * SHARED_ALIGNMENT
            + cell.modulo(together) * self.slot_bytes;
        Address { buffer: self.buffer, offset: slot * self.step_bytes() + value as i64 * self.value_bytes() + within }
    }
}

struct Product<'a> {
    operands: &'a Operands,
    edges: [Edge; 2],
    steps: Steps,
    step: Var,
    chunk: i64,
    /// The thread's elements.
    sums: usize,
}

impl Product<'_> {
    fn cells(&self) -> impl Iterator<Item = [i64; 2]> {
        (0..self.edges[0].cells).flat_map(|row| (0..self.edges[1].cells).map(move |column| [row, column]))
    }

    fn sum(&self, [row, column]: [i64; 2]) -> Address {
        Address { buffer: self.sums, offset: ((row * self.edges[1].cells + column) * self.operands.ty.bytes()).into() }
    }

    fn at(&self, index: &Index, cell: [i64; 2]) -> Index {
        index.substitute(&|var| (0..2).find(|&n| self.edges[n].counter == var).map(|n| self.edges[n].at(cell[n])))
    }

    /// That a condition, which is monotone in the row and in the column, holds in the whole tile.
    fn everywhere(&self, cond: &Cond) -> Cond {
        self.edges.iter().fold(cond.clone(), |cond, edge| {
            cond.with(edge.counter, &edge.first) & cond.with(edge.counter, &(&edge.first + (edge.length() - 1)))
        })
    }

    /// One step of all the thread's cells, with its operands at `slot`. A cell takes it if `takes` holds there.
    fn update(&self, slot: &Index, takes: &Cond) -> Node {
        let one = |cell: [i64; 2]| {
            let mut body = self.operands.body.map(|_| self.sum(cell), Index::clone);
            for (edge, cell) in self.edges.iter().zip(cell) {
                for (number, &position) in edge.values.iter().enumerate() {
                    let place = edge.address(slot, number, &edge.position, &cell.into());
                    body.ops[position] = Op::new(Kind::Load(place), body.ops[position].ty, &[]);
                }
            }
            let mut body = body.pruned();
            if !takes.is_true()
                && let Some(store) = body.ops.pop()
            {
                let takes = body.add(Kind::Test(takes.map(&mut |index| self.at(index, cell))), Type::BOOL, &[]);
                let old = body.add(Kind::Load(self.sum(cell)), store.ty, &[]);
                let new = body.add(Kind::Select, store.ty, &[takes, store.args[0], old]);
                body.add(Kind::Store(self.sum(cell)), store.ty, &[new]);
            }
            body
        };
        let mut all = Computation::default();
        all.append(&Computation::interleaved(&self.cells().map(one).collect::<Vec<_>>()));
        Node::Run(all, None)
    }
}

impl Lowering<'_> {
    pub(super) fn product(&mut self, pieces: &[Piece], contraction: &Contraction, context: &Set) -> Result<Node> {
        let operands = Operands::of(self.scop, &pieces[0], contraction.row, contraction.column)
            .filter(|operands| operands.condition.is_none())
            .ok_or_else(|| malformed("a contraction that a block cannot take"))?;
        let instances = instances_of(pieces)?;
        let exists = instances.without_counters().simplified().gist(context).to_cond()?;
        let context = context.and(&instances.without_counters().hull());
        let step = self.names.fresh();
        let steps = self.flatten(&instances, contraction, (step, 1), &context)?;

        let mut edges = self.edges(&operands, contraction, &instances)?;
        let fitting = MAX_SHARED_BYTES / (2 * (edges[0].step_bytes() + edges[1].step_bytes()));
        let values = edges.iter().map(|edge| edge.values.len() as i64).sum::<i64>().max(1);
        let longest = PRODUCT_CHUNK.min(4 * PRODUCT_CHUNK / values);
        let chunk =
            1 << fitting.min(longest).checked_ilog2().ok_or_else(|| malformed("a product beyond shared memory"))?;
        let mut end = 0;
        for (edge, name) in edges.iter_mut().zip(["rows", "columns"]) {
            edge.buffer = self.shared_buffer(name.into(), 2 * chunk * edge.step_bytes(), &mut end);
        }
        let bytes = edges[0].cells * edges[1].cells * operands.ty.bytes();
        let sums = self.add_buffer(Buffer::Stack { name: "tile".into(), bytes });
        let product = Product { operands: &operands, edges, steps, step, chunk, sums };

        let context = context.given(&Cond::all(product.edges.iter().map(|edge| edge.holds())));
        let cells = product.steps.domain.exists(|var| var == step).simplified().gist(&context).to_cond()?;
        let [loads, stores] = [true, false].map(|inwards| {
            let copies = |exists: &Cond| {
                let copy = |cell| {
                    let exists = exists.map(&mut |index| product.at(index, cell));
                    let (own, target) =
                        (product.sum(cell), self.address(&operands.target.map(&|index| product.at(index, cell))));
                    Node::Run(
                        if inwards {
                            copy_or_zero(exists, [target, own], operands.ty)
                        } else {
                            guarded_copy(exists, [own, target], operands.ty)
                        },
                        None,
                    )
                };
                Node::Block(product.cells().map(copy).collect())
            };
            Node::either(product.everywhere(&cells), copies(&Cond::TRUE), copies(&cells))
        });
        let chunks = self.chunks(&product, &context)?;
        let nodes = [product.steps.bindings, vec![loads, chunks, stores, Node::Barrier]].concat();
        Ok(Node::Block(nodes).only_if(exists))
    }

    fn edges(&self, operands: &Operands, contraction: &Contraction, instances: &Set) -> Result<[Edge; 2]> {
        let Block { thread, threads, .. } = self.block()?;
        // NVIDIA's shared memory serves wide loads twice as fast where pairs of neighbouring threads read one address.
        let (thread, across) = (Index::from(thread), if threads < 256 { 8 } else { 16 });
        let edge = |counter: Var, side, threads: i64, position| -> Result<Edge> {
            let (first, length) = short_side(&values_of(instances, &counter.into()).relaxed(), VALUE)?
                .ok_or_else(|| malformed("a product that is not tiled"))?;
            let (cells, values) = ((length + threads - 1) / threads, operands.packed(side));
            Ok(Edge {
                counter,
                side,
                first,
                threads,
                cells,
                position,
                values,
                slot_bytes: operands.slot_bytes(),
                buffer: 0,
            })
        };
        Ok([
            edge(contraction.row, Side::Row, threads / across, thread.modulo(2) + thread.floor_div(2 * across) * 2)?,
            edge(contraction.column, Side::Column, across, thread.floor_div(2).modulo(across))?,
        ])
    }

    fn chunks(&mut self, product: &Product, context: &Set) -> Result<Node> {
        let Product { step, chunk, ref steps, .. } = *product;
        let [first, last, start, half, within] = [(); 5].map(|()| self.names.fresh());
        let (mut fetches, mut commits) = (Vec::new(), Vec::new());
        for (edge, other) in [(&product.edges[0], &product.edges[1]), (&product.edges[1], &product.edges[0])] {
            let valid = steps.domain.exists(|var| var == other.counter).simplified().gist(context).to_cond()?;
            let (fetch, commit) = self.passage(product, edge, &valid, start, half)?;
            fetches.push(fetch);
            commits.push(commit);
        }
        let fetch = |at: Index| Node::Block([vec![Node::Let(start, at)], fetches.clone()].concat());

        let (lower, upper, _) = separate(&steps.domain.simplified().gist(context).to_cond()?, step);
        let of_cell = |bounds: Vec<Index>| bounds.into_iter().filter(Index::uses_counters);
        let takes = Cond::all(
            of_cell(lower).map(|bound| bound.is_le(step)).chain(of_cell(upper).map(|bound| bound.is_ge(step))),
        );
        let (end, slot) = (Index::from(start) + (chunk - 1), Index::from(half) + within);
        let is_whole =
            end.is_le(last) & product.everywhere(&(takes.with(step, &start.into()) & takes.with(step, &end)));
        let over = |times, last, body| Node::repeat_as(LoopKind::Unrolled(times), within, 0.into(), last, 1, body);
        let whole = over(chunk as u32, (chunk - 1).into(), product.update(&slot, &Cond::TRUE));
        let masked = product.update(&slot, &takes.with(step, &(Index::from(start) + within)));
        let body = vec![
            Node::Let(half, (Index::from(start) - first).modulo(2 * chunk)),
            Node::Block(commits),
            Node::Barrier,
            fetch(&end + 1).only_if(end.is_lt(last)),
            Node::either(is_whole, whole, over(1, end.at_most(last) - start, masked)),
        ];
        Ok(Node::Block(vec![
            Node::Let(first, steps.range.first.clone()),
            Node::Let(last, steps.range.last.clone()),
            fetch(first.into()),
            Node::repeat_as(LoopKind::Unrolled(1), start, first.into(), last.into(), chunk, Node::Block(body)),
        ]))
    }

    /// The code that fetches this thread's share of the chunk at `start`, and the code that puts it into shared memory.
    /// Nothing is computed before the second, so that the loads have time.
    fn passage(&mut self, product: &Product, edge: &Edge, valid: &Cond, start: Var, half: Var) -> Result<(Node, Node)> {
        let Block { thread, threads, .. } = self.block()?;
        let Product { operands, step, chunk, .. } = *product;
        // The side's values for one row or column and one step, with places yet to be given.
        let counters = |index: &Index| {
            index.substitute(&|var| {
                product.steps.counters.iter().find(|known| known.0 == var).map(|known| known.1.clone())
            })
        };
        let source = operands.body.map(|access| self.address(&access.map(&counters)), counters);
        let loads: Vec<usize> =
            (0..source.ops.len()).filter(|&at| source.ops[at].is_load() && operands.sides[at] == edge.side).collect();
        let is_across =
            loads.iter().filter_map(|&at| Some((source.ops[at].ty, source.ops[at].place()?))).all(|(ty, address)| {
                address
                    .offset
                    .stride(edge.counter)
                    .and_then(|stride| stride.as_constant())
                    .is_some_and(|stride| stride.abs() <= ty.bytes())
            });

        let count = edge.length() * chunk;
        let passes = (count + threads - 1) / threads;
        let fetched = self.add_buffer(Buffer::Stack { name: "fetched".into(), bytes: 8 * passes * loads.len() as i64 });
        let (mut fetches, mut tested, mut commits) = (Vec::new(), Vec::new(), Vec::new());
        for pass in 0..passes {
            let number = Index::from(thread) + pass * threads;
            let (lane, within) = match is_across {
                true => (number.modulo(edge.length()), number.floor_div(edge.length())),
                false => (number.floor_div(chunk), number.modulo(chunk)),
            };
            let place = |index: &Index| index.with(edge.counter, &(&edge.first + &lane)).with(step, &(&within + start));
            let is_needed = if count % threads == 0 { Cond::TRUE } else { number.is_lt(count) };
            let mut body = source.map(|address| Address { offset: place(&address.offset), ..*address }, place);
            for (slot, &at) in (0..).zip(&loads) {
                let kept = Address { buffer: fetched, offset: (8 * (pass * loads.len() as i64 + slot)).into() };
                if let Kind::Load(from) = std::mem::replace(&mut body.ops[at].kind, Kind::Load(kept.clone())) {
                    let fetch = |exists: Cond| {
                        Node::Run(
                            copy_or_zero(exists & is_needed.clone(), [from.clone(), kept.clone()], body.ops[at].ty),
                            None,
                        )
                    };
                    fetches.push(fetch(Cond::TRUE));
                    tested.push(fetch(valid.map(&mut |index| place(index))));
                }
            }
            body.ops
                .iter_mut()
                .filter(|op| op.is_store())
                .for_each(|store| *store = Op::new(Kind::Constant(0), store.ty, &[]));
            for (value, &at) in edge.values.iter().enumerate() {
                let to =
                    edge.address(&(&within + half), value, &lane.modulo(edge.threads), &lane.floor_div(edge.threads));
                body.add(Kind::Store(to), body.ops[at].ty, &[at]);
            }
            commits.push(Node::Run(body.pruned(), None).only_if(is_needed));
        }
        let is_whole = product
            .everywhere(&(valid.with(step, &start.into()) & valid.with(step, &(Index::from(start) + (chunk - 1)))));
        Ok((Node::either(is_whole, Node::Block(fetches), Node::Block(tested)), Node::Block(commits)))
    }
}

/// Cells that do not exist compute on zeros.
fn copy_or_zero(exists: Cond, ends: [Address; 2], ty: Type) -> Computation<Address> {
    let mut copy = guarded_copy(exists, ends, ty);
    copy.ops.iter_mut().filter(|op| op.is_store()).for_each(|store| store.guard = None);
    copy
}
