//! A stencil's neighbours along a row, from vectors that stay in registers.
//!
//! A vector as wide as a cache line lies in two lines unless it is aligned, and then takes two loads. So each row is
//! loaded once, and what lies a few elements to either side is shuffled out of that.

use super::Lowering;
use crate::cost::cpu::MAX_SLIDING_ROWS;
use polyopt_model::{Address, Buffer, Computation, Index, Kind, Lanes, Node, Op, Type, Var};
use std::collections::{BTreeMap, BTreeSet};

/// Loads of one row that lie within a vector of each other.
pub struct Window {
    /// The one that is still loaded from memory.
    anchor: Address,
    ty: Type,
    /// The elements from there to the first and to the last.
    reach: [i64; 2],
}

/// A vector loop's parts.
pub struct Sliding {
    /// Needs the loop's variable at its first value.
    pub start: Node,
    pub body: Node,
    /// The iterations that must follow its last one, since it reads their elements.
    pub look_ahead: i64,
}

/// The lanes are independent, so none writes what a window holds.
pub fn windows(runs: &[Computation<Address>], lanes: Lanes) -> Vec<Window> {
    let accesses = || runs.iter().flat_map(Computation::accesses);
    let is_row = |op: &Op<Address>, address: &Address| {
        address.offset.slope(lanes.var) == Some(op.ty.bytes())
            && op.data_argument().is_none()
            && op.ty.fills_its_bytes()
    };
    let mut rows = BTreeMap::<_, BTreeSet<i64>>::new();
    for (op, address) in accesses().filter(|(op, address)| op.is_load() && op.guard.is_none() && is_row(op, address)) {
        let mut stores = accesses().filter(|(store, own)| store.is_store() && own.buffer == address.buffer);
        if op.ty.bytes() >= 4 && stores.all(|(store, own)| store.ty == op.ty && is_row(store, own)) {
            let bytes = address.offset.constant_term();
            let key = (address.buffer, &address.offset - bytes, op.ty, bytes.rem_euclid(op.ty.bytes()));
            rows.entry(key).or_default().insert(bytes);
        }
    }
    let stored = accesses().find(|(op, _)| op.is_store()).map_or(0, |(_, address)| address.offset.constant_term());
    let mut windows = Vec::new();
    for ((buffer, rest, ty, _), offsets) in rows {
        let (offsets, vector) = (Vec::from_iter(offsets), lanes.count * ty.bytes());
        for near in offsets.chunk_by(|a, b| b - a < vector).filter(|near| near.len() > 1) {
            let (first, last) = (near[0], near[near.len() - 1]);
            // Arrays tend to be aligned alike, and the store is.
            let merit = |&&at: &&i64| {
                (near.len() == 2 && (at - stored) % (2 * ty.bytes()) == 0, -(2 * at - first - last).abs())
            };
            let Some(&anchor) = near.iter().max_by_key(merit) else { continue };
            let reach = [first, last].map(|end| (end - anchor) / ty.bytes());
            if reach.iter().all(|elements| elements.abs() < lanes.count) {
                windows.push(Window { anchor: Address { buffer, offset: &rest + anchor }, ty, reach });
            }
        }
    }
    windows.sort_by_key(|window| window.reach[0] - window.reach[1]);
    windows.truncate(MAX_SLIDING_ROWS);
    windows
}

impl Window {
    /// How many elements from the anchor an operation loads, if it is in the window.
    fn position(&self, op: &Op<Address>) -> Option<i64> {
        let address = op.place().filter(|own| own.buffer == self.anchor.buffer && op.is_load())?;
        let elements = (&address.offset - &self.anchor.offset).exact_div(self.ty.bytes())?.as_constant()?;
        let is_plain = op.ty == self.ty && op.guard.is_none() && op.args.is_empty();
        (is_plain && (self.reach[0]..=self.reach[1]).contains(&elements)).then_some(elements)
    }

    fn in_memory(&self, elements: i64) -> Address {
        Address { offset: &self.anchor.offset + elements * self.ty.bytes(), ..self.anchor }
    }
}

/// A window's vectors before, at and after the anchor.
struct Registers {
    buffer: usize,
    lanes: Lanes,
    first_lane: Var,
    ty: Type,
}

impl Registers {
    fn at(&self, vector: i64) -> Address {
        let lane = Index::from(self.lanes.var) - self.first_lane + (vector + 1) * self.lanes.count;
        Address { buffer: self.buffer, offset: lane * self.ty.bytes() }
    }

    fn load(&self, body: &mut Computation<Address>, elements: i64) -> usize {
        let (vector, shift) = (elements.div_euclid(self.lanes.count), elements.rem_euclid(self.lanes.count));
        let first = body.add(Kind::Load(self.at(vector)), self.ty, &[]);
        if shift == 0 {
            return first;
        }
        let second = body.add(Kind::Load(self.at(vector + 1)), self.ty, &[]);
        body.add(Kind::Shuffle((shift..shift + self.lanes.count).collect()), self.ty, &[first, second])
    }
}

impl Lowering<'_> {
    pub(super) fn sliding(&mut self, runs: &[Computation<Address>], windows: &[Window], lanes: Lanes) -> Sliding {
        let (first_lane, mut held) = (self.names.fresh(), Vec::new());
        let (mut start, mut before, mut after) = (Vec::new(), Vec::new(), Vec::new());
        for window @ &Window { ty, reach: [back, ahead], .. } in windows {
            let name = format!("{}.window", self.buffers[window.anchor.buffer].name());
            let buffer = self.add_buffer(Buffer::Stack { name, bytes: 3 * lanes.count * ty.bytes() });
            let (own, newest) = (Registers { buffer, lanes, first_lane, ty }, i64::from(ahead > 0));
            if back < 0 {
                // No element before the first may be read.
                let mut body = Computation::default();
                let first = body.add(Kind::Load(window.in_memory(back)), ty, &[]);
                let order = (0..lanes.count).map(|lane| (lane - back) % lanes.count).collect();
                let rotated = body.add(Kind::Shuffle(order), ty, &[first, first]);
                body.add(Kind::Store(own.at(-1)), ty, &[rotated]);
                start.push(body);
            }
            start.extend((ahead > 0).then(|| Computation::copy(window.in_memory(0), own.at(0), ty)));
            before.push(Computation::copy(window.in_memory(newest * lanes.count), own.at(newest), ty));
            after.extend(
                (back.signum()..newest).map(|vector| Computation::copy(own.at(vector + 1), own.at(vector), ty)),
            );
            held.push((window, own));
        }
        let served = runs.iter().map(|run| {
            let (mut body, mut moved) = (Computation::default(), Vec::new());
            for op in &run.ops {
                moved.push(match held.iter().find_map(|(window, own)| Some((own, window.position(op)?))) {
                    Some((own, elements)) => own.load(&mut body, elements),
                    None => body.push(op.clone().rewired(|input| moved[input])),
                });
            }
            body
        });
        let block = |runs: Vec<Computation<Address>>| {
            let runs = runs.into_iter().map(|run| Node::Run(run, Some(lanes)));
            Node::Block([Node::Let(first_lane, lanes.var.into())].into_iter().chain(runs).collect())
        };
        let look_ahead = windows.iter().map(|window| (lanes.count - window.reach[1]) % lanes.count).max().unwrap_or(0);
        Sliding { start: block(start), body: block([before, served.collect(), after].concat()), look_ahead }
    }
}
