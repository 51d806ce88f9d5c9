//! Keeps the elements that a block works on in shared memory: load, barrier, compute, barrier, store.

use super::Block;
use crate::analysis::bounds::short_side;
use crate::analysis::footprint::{element, elements};
use crate::cost::gpu::{COPIES_AT_ONCE, MAX_SHARED_BYTES, SIMPLE_TEST};
use crate::lower::Lowering;
use crate::tree::Piece;
use crate::tree::Tree;
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Address, Buffer, Computation, Cond, Index, Kind, LoopKind, Node, Op, Type, Var};

/// A box of one array's elements in shared memory.
pub struct Staged {
    array: usize,
    ty: Type,
    buffer: usize,
    /// Its corner and its length in each dimension.
    sides: Vec<(Index, i64)>,
    /// What the block touches in it, over [`element`] variables. No other box has an element that is written here.
    touched: Set,
    read: Set,
    written: Set,
    /// The accesses, each with its statement, that lie here in all their instances.
    owned: Vec<(usize, Access)>,
}

impl Staged {
    /// In elements. An odd length puts the elements of a column into different banks.
    fn strides(&self) -> Vec<i64> {
        let mut strides = vec![1; self.sides.len() + 1];
        for (dimension, side) in self.sides.iter().enumerate().rev() {
            strides[dimension] = strides[dimension + 1] * if dimension == 0 { side.1 } else { side.1 | 1 };
        }
        strides
    }

    fn address(&self, subscripts: &[Index]) -> Address {
        let steps = subscripts.iter().zip(&self.sides).zip(self.strides().into_iter().skip(1));
        let position: Index = steps.map(|((subscript, side), stride)| (subscript - &side.0) * stride).sum();
        Address { buffer: self.buffer, offset: position * self.ty.bytes() }
    }
}

fn box_around(touched: &Set, rank: usize) -> Result<Option<Vec<(Index, i64)>>> {
    let mut sides: Vec<(Index, i64)> = Vec::new();
    for subscript in (0..rank).map(element) {
        let values = touched.exists(|var| matches!(var, Var::Later(_)) && var != subscript);
        match short_side(&values.relaxed(), subscript)? {
            Some(side) if sides.iter().fold(side.1, |all, (_, length)| all * length) <= MAX_SHARED_BYTES => {
                sides.push(side)
            }
            _ => return Ok(None),
        }
    }
    Ok(Some(sides))
}

/// Accesses that get one box, or none if it has no constant size.
struct Cluster {
    sides: Option<Vec<(Index, i64)>>,
    touched: Set,
    /// With what may or may not be written.
    read: Set,
    written: Set,
    /// Each with its statement.
    accesses: Vec<(usize, Access)>,
}

impl Cluster {
    /// Both as one, if that saves room or if they may meet in a written element.
    fn joined(&self, other: &Cluster, rank: usize) -> Result<Option<Cluster>> {
        let touched = self.touched.or(&other.touched).simplified();
        let sides = box_around(&touched, rank)?;
        let volumes = [&self.sides, &other.sides, &sides]
            .map(|sides| sides.as_ref().map(|sides| sides.iter().map(|side| side.1).product::<i64>()));
        let saves_room = matches!(volumes, [Some(own), Some(others), Some(both)] if both <= own + others);
        if !saves_room && self.written.and(&other.touched).is_empty()? && self.touched.and(&other.written).is_empty()? {
            return Ok(None);
        }
        let (read, written) = (self.read.or(&other.read).simplified(), self.written.or(&other.written).simplified());
        Ok(Some(Cluster { sides, touched, read, written, accesses: [&self.accesses[..], &other.accesses].concat() }))
    }
}
impl Lowering<'_> {
    pub(super) fn staged(&mut self, tree: &Tree, usual: &Cond, context: &Set) -> Result<Node> {
        // What several statements touch at an edge takes longer to tell than to compute on, so it stays where it is.
        let stages_edges = usual.is_false() || tree.pieces.len() == 1;
        let staged_where = if stages_edges { Cond::TRUE } else { usual.clone() };
        let (mut boxes, mut end) = (Vec::new(), 0);
        for array in 0..self.scop.arrays.len() {
            for mut staged in self.boxes(tree, array, &staged_where)? {
                let bytes = staged.strides()[0] * staged.ty.bytes();
                if end + bytes <= MAX_SHARED_BYTES {
                    staged.buffer =
                        self.shared_buffer(format!("{}.shared", self.scop.arrays[array].name), bytes, &mut end);
                    boxes.push(staged);
                }
            }
        }
        self.staged = boxes;
        let mut version = |context: &Set| -> Result<Node> {
            let [loads, stores] = [true, false].map(|inwards| self.copies(inwards, context));
            Ok(Node::Block(vec![loads?, Node::Barrier, self.in_block(tree, context)?, stores?, Node::Barrier]))
        };
        let simple = if usual.is_false() { Node::NOTHING } else { version(&context.given(usual))? };
        let at_edges = stages_edges.then(|| version(context)).transpose()?;
        self.staged.clear();
        let body = Node::either(usual.clone(), simple, at_edges.map_or_else(|| self.in_block(tree, context), Ok)?);
        let exists = Set::union_of(tree.pieces.iter().map(|piece| piece.set.without_counters())).hull().gist(context);
        Ok(body.only_if(exists.to_cond()?))
    }

    /// Where an access of a piece goes, if its element is staged.
    pub(in crate::lower) fn staged_address(&self, piece: &Piece, access: &Access) -> Result<Option<Address>> {
        let is_at = Cond::all(access.subscripts.iter().enumerate().map(|(n, subscript)| subscript.equals(element(n))));
        for staged in self.staged.iter().filter(|staged| staged.array == access.array) {
            let is_owned = staged.owned.iter().any(|own| own.0 == piece.statement && own.1 == *access);
            if is_owned || piece.set.given(&(is_at.clone() & access.when.clone())).is_subset(&staged.touched)? {
                return Ok(Some(staged.address(&access.map(&|index| piece.resolve(index)).subscripts)));
            }
        }
        Ok(None)
    }

    /// The boxes of an array that have constant sizes. Accesses that may meet in a written element share one.
    fn boxes(&self, tree: &Tree, array: usize, given: &Cond) -> Result<Vec<Staged>> {
        let mut uses: Vec<(&Piece, &Op<Access>, &Access)> = Vec::new();
        for piece in &tree.pieces {
            let accesses = self.scop.statements[piece.statement].body.accesses();
            uses.extend(accesses.filter(|(_, access)| access.array == array).map(|(op, access)| (piece, op, access)));
        }
        let Some(&(_, first, access)) = uses.first() else { return Ok(Vec::new()) };
        let (ty, rank) = (first.ty, access.subscripts.len());
        let is_private = matches!(self.buffers[self.address(access).buffer], Buffer::Stack { .. });
        if is_private
            || uses.iter().any(|(_, op, _)| op.ty != ty || op.data_argument().is_some())
            || ty.bytes() != self.scop.arrays[array].unit
            || !ty.fills_its_bytes()
        {
            return Ok(Vec::new());
        }

        let mut clusters: Vec<Cluster> = Vec::new();
        for (piece, op, access) in uses {
            let statement = &self.scop.statements[piece.statement];
            let touched = elements(self.scop, statement, &piece.set.given(given).simplified(), array, |other| {
                std::ptr::eq(other, op)
            });
            let part = |wanted: bool| if wanted { touched.clone() } else { Set::none() };
            let (read, written) = (part(op.is_load() || !access.is_sure), part(op.is_store()));
            let mut cluster = Cluster {
                sides: box_around(&touched, rank)?,
                touched,
                read,
                written,
                accesses: vec![(piece.statement, access.clone())],
            };
            let mut position = 0;
            while let Some(other) = clusters.get(position) {
                match cluster.joined(other, rank)? {
                    Some(both) => {
                        clusters.remove(position);
                        (cluster, position) = (both, 0);
                    }
                    None => position += 1,
                }
            }
            clusters.push(cluster);
        }
        let is_in_one =
            |own: &&(usize, Access)| clusters.iter().filter(|cluster| cluster.accesses.contains(own)).count() == 1;
        let staged = |cluster: &Cluster| {
            let (touched, read, written) = (cluster.touched.clone(), cluster.read.clone(), cluster.written.clone());
            let owned = cluster.accesses.iter().filter(is_in_one).cloned().collect();
            Some(Staged { array, ty, buffer: 0, sides: cluster.sides.clone()?, touched, read, written, owned })
        };
        Ok(clusters.iter().filter_map(staged).collect())
    }

    /// The threads copy the elements of each box in turn, along its rows.
    fn copies(&self, inwards: bool, context: &Set) -> Result<Node> {
        let Block { thread, threads, .. } = self.block()?;
        let (mut loops, mut once) = (Vec::new(), Vec::new());
        for staged in &self.staged {
            let in_box = staged
                .sides
                .iter()
                .enumerate()
                .map(|(n, (first, length))| Index::from(element(n)).within(first, first + (length - 1)));
            let wanted = if inwards { &staged.read } else { &staged.written };
            let wanted = wanted.gist(&context.given(&Cond::all(in_box))).to_cond()?;
            if wanted.is_false() {
                continue;
            }
            let count: i64 = staged.sides.iter().map(|side| side.1).product();
            let copy = |number: Index| {
                let (mut subscripts, mut below) = (Vec::new(), count);
                for (dimension, (first, length)) in staged.sides.iter().enumerate() {
                    below /= length;
                    let whole = number.floor_div(below);
                    subscripts.push(first + if dimension == 0 { whole } else { whole.modulo(*length) });
                }
                let value = |var: Var| if let Var::Later(n) = var { subscripts.get(n).cloned() } else { None };
                let exists = wanted.substitute(&value) & number.is_lt(count);
                let mut ends =
                    [self.address(&Access::new(staged.array, subscripts.clone())), staged.address(&subscripts)];
                ends.rotate_left(usize::from(!inwards));
                guarded_copy(exists, ends, staged.ty)
            };
            let passes = (count + threads - 1) / threads;
            // The tests of a skewed tile take many registers.
            let at_once = match wanted.conjuncts() {
                _ if wanted.size() <= SIMPLE_TEST => COPIES_AT_ONCE,
                [Cond::Any(pieces)] if pieces.len() > 2 => 1,
                _ => 2,
            };
            if passes <= at_once {
                once.extend((0..passes).map(|pass| copy(Index::from(thread) + pass * threads)));
            } else {
                let (round, rounds) = (self.names.fresh(), (passes + at_once - 1) / at_once);
                let each = (passes + rounds - 1) / rounds;
                let copies: Vec<_> =
                    (0..each).map(|n| copy((Index::from(round) * each + n) * threads + thread)).collect();
                let body = Node::Run(Computation::interleaved(&copies), None);
                loops.push(Node::repeat_as(LoopKind::Unrolled(1), round, 0.into(), (rounds - 1).into(), 1, body));
            }
        }
        loops.extend(
            once.chunks(2 * COPIES_AT_ONCE as usize).map(|copies| Node::Run(Computation::interleaved(copies), None)),
        );
        Ok(Node::Block(loops))
    }
}

pub fn guarded_copy(exists: Cond, [from, to]: [Address; 2], ty: Type) -> Computation<Address> {
    let mut body = Computation::default();
    let guard = (!exists.is_true()).then(|| body.add(Kind::Test(exists), Type::BOOL, &[]));
    let value = body.push(Op { guard, ..Op::new(Kind::Load(from), ty, &[]) });
    body.push(Op { guard, ..Op::new(Kind::Store(to), ty, &[value]) });
    body
}
