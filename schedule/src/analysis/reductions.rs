//! Recognises updates of one element whose order may change.

use crate::tree::{Group, Piece};
use polyopt_model::{Access, Binary, Computation, Cond, Kind, Op, Scop, Type};

/// `x = x ∘ something`, as positions of operations.
pub struct Reduction {
    pub load: usize,
    pub updates: Vec<usize>,
    pub store: usize,
    /// Updates of one element with the same operator commute.
    pub operator: (&'static str, Type),
}

pub fn is_magnitude(body: &Computation<Access>, value: usize) -> bool {
    body.ops[value].kind == Kind::Intrinsic("fabs")
}

impl Reduction {
    /// Of floating-point numbers. No value leaves all others as they are, but a value may be taken twice.
    pub fn is_maximum(&self) -> bool {
        matches!(self.operator.0, "maxnum" | "greater")
    }
    /// The bits of the value that changes nothing, and the operation that joins two partial results.
    pub fn algebra<P>(&self) -> (u64, Kind<P>) {
        let (name, ty) = self.operator;
        let top = if let Type::Int(bits) = ty { 1 << (bits - 1) } else { 0 };
        let real = |value: f32| if ty == Type::Float { value.to_bits().into() } else { f64::from(value).to_bits() };
        match name {
            "+" if ty.is_floating() => (real(-0.0), Kind::Binary(Binary::FAdd)),
            "*" if ty.is_floating() => (real(1.0), Kind::Binary(Binary::FMul)),
            "+" => (0, Kind::Binary(Binary::Add)),
            "*" => (1, Kind::Binary(Binary::Mul)),
            "&" => (u64::MAX, Kind::Binary(Binary::And)),
            "|" => (0, Kind::Binary(Binary::Or)),
            "^" => (0, Kind::Binary(Binary::Xor)),
            "smin" => (top - 1, Kind::Intrinsic(name)),
            "smax" => (top, Kind::Intrinsic(name)),
            "umin" => (u64::MAX, Kind::Intrinsic(name)),
            _ => (0, Kind::Intrinsic(name)),
        }
    }
}

/// Whether these are the instances of one statement that all update one element, in any order.
pub fn updates_one_element(scop: &Scop, pieces: &[Piece]) -> bool {
    let [piece] = pieces else { return false };
    let body = &scop.statements[piece.statement].body;
    let is_one_element = |(store, target): (&Op<Access>, &Access)| {
        store.guard.is_none()
            && store.ty.fills_its_bytes()
            && target.when == Cond::TRUE
            && !target.subscripts.iter().any(|subscript| piece.varies(subscript))
    };
    reorderable(body).is_some() && body.stores().all(is_one_element)
}

/// The reduction that a statement is, whether or not its order is free.
pub fn shape(body: &Computation<Access>) -> Option<Reduction> {
    let (store, op) =
        body.ops.iter().enumerate().find(|(_, op)| op.is_store()).filter(|_| body.stores().count() == 1)?;
    let load = body.ops.iter().position(|other| other.is_load() && other.place() == op.place() && other.ty == op.ty)?;
    let (mut value, mut updates, mut operator) = (load, Vec::new(), None);
    loop {
        let mut uses = body.ops.iter().enumerate().flat_map(|(user, op)| {
            op.inputs().enumerate().filter(move |&(_, input)| input == value).map(move |(side, _)| (user, side))
        });
        let (user, side) = uses.next().filter(|_| uses.next().is_none())?;
        if user == store {
            return Some(Reduction { load, updates, store, operator: (operator?, op.ty) });
        }
        let name = match (&body.ops[user].kind, side) {
            (Kind::Binary(Binary::Add | Binary::FAdd), _)
            | (Kind::Binary(Binary::Sub | Binary::FSub), 0)
            | (Kind::Intrinsic("fmuladd"), 2) => "+",
            (Kind::Binary(Binary::Mul | Binary::FMul), _) => "*",
            (Kind::Binary(Binary::And), _) => "&",
            (Kind::Binary(Binary::Or), _) => "|",
            (Kind::Binary(Binary::Xor), _) => "^",
            // Of numbers without a sign, equal ones have equal bits.
            (Kind::Intrinsic(name @ "maxnum"), _) | (Kind::Intrinsic(name @ "greater"), 1)
                if is_magnitude(body, body.ops[user].args[1 - side.min(1)]) && body.ops[user].guard.is_none() =>
            {
                name
            }
            (Kind::Intrinsic(name @ ("smin" | "smax" | "umin" | "umax")), _) => name,
            _ => return None,
        };
        if operator.replace(name).is_some_and(|earlier| earlier != name) {
            return None;
        }
        updates.push(user);
        value = user;
    }
}
/// The reduction that a statement is, if its arithmetic or its flags allow any order.
pub fn reorderable(body: &Computation<Access>) -> Option<Reduction> {
    shape(body).filter(|reduction| {
        !reduction.operator.1.is_floating()
            || reduction.is_maximum()
            || reduction.updates.iter().all(|&update| body.ops[update].may_reassociate())
    })
}

impl Group {
    /// Whether it is one statement that updates one element, in any order.
    pub fn is_reduction(&self, scop: &Scop) -> bool {
        updates_one_element(scop, &self.pieces) && self.dependences.iter().all(|dependence| dependence.commutes)
    }
}
