//! Recognises updates of one element whose order may change.

use polyopt_model::{Access, Binary, Computation, Kind, Op, Type};

/// Turns `a < b ? a : b` on integers into `smin`, and the like.
pub fn name_minima_and_maxima(body: &mut Computation<Access>) {
    for position in 0..body.ops.len() {
        let (Kind::Select, &[test, a, b], Type::Int(_)) =
            (&body.ops[position].kind, &body.ops[position].args[..], body.ops[position].ty)
        else {
            continue;
        };
        let (Kind::Compare(predicate), compared) = (&body.ops[test].kind, &body.ops[test].args) else { continue };
        let is_straight = *compared == [a, b];
        let name = match (&predicate[..2], is_straight) {
            _ if !is_straight && *compared != [b, a] => continue,
            ("sl", true) | ("sg", false) => "smin",
            ("sg", true) | ("sl", false) => "smax",
            ("ul", true) | ("ug", false) => "umin",
            ("ug", true) | ("ul", false) => "umax",
            _ => continue,
        };
        body.ops[position] = Op::new(Kind::Intrinsic(name), body.ops[position].ty, &[a, b]);
    }
    *body = body.pruned();
}

/// `x = x ∘ something`, as positions of operations.
pub struct Reduction {
    pub load: usize,
    update: usize,
    pub store: usize,
    /// Updates of one element with the same operator commute.
    pub operator: (&'static str, Type),
}

fn shape(body: &Computation<Access>) -> Option<Reduction> {
    let (store, op) =
        body.ops.iter().enumerate().find(|(_, op)| op.is_store()).filter(|_| body.stores().count() == 1)?;
    let update = op.args[0];
    let load = body.ops.iter().position(|other| other.is_load() && other.place() == op.place() && other.ty == op.ty)?;
    let uses = |position: usize| body.ops.iter().flat_map(Op::inputs).filter(|&input| input == position).count();
    let side =
        body.ops[update].args.iter().position(|&arg| arg == load).filter(|_| uses(load) == 1 && uses(update) == 1)?;
    let operator = match (&body.ops[update].kind, side) {
        (Kind::Binary(Binary::Add | Binary::FAdd), _)
        | (Kind::Binary(Binary::Sub | Binary::FSub), 0)
        | (Kind::Intrinsic("fmuladd"), 2) => "+",
        (Kind::Binary(Binary::Mul | Binary::FMul), _) => "*",
        (Kind::Binary(Binary::And), _) => "&",
        (Kind::Binary(Binary::Or), _) => "|",
        (Kind::Binary(Binary::Xor), _) => "^",
        (Kind::Intrinsic(name @ ("smin" | "smax" | "umin" | "umax")), _) => name,
        _ => return None,
    };
    Some(Reduction { load, update, store, operator: (operator, op.ty) })
}

/// The reduction that a statement is, if its arithmetic or its flags allow any order.
pub fn reorderable(body: &Computation<Access>) -> Option<Reduction> {
    shape(body).filter(|reduction| !reduction.operator.1.is_floating() || body.ops[reduction.update].may_reassociate())
}

pub fn allow_reordering(body: &mut Computation<Access>) {
    if let Some(reduction) = shape(body).filter(|reduction| reduction.operator.1.is_floating()) {
        body.ops[reduction.update].allow_reassociation();
    }
}
