//! A product of complex numbers calls the runtime where both parts come out as NaN. Moderate operands never lead there.

use polyopt_model::{Access, Binary, Computation, Kind, Op, Statement, Type};
use std::collections::BTreeSet;

/// Binary orders of magnitude that are kept free for sums.
const HEADROOM: i64 = 24;

/// Takes the rare path out of a statement, and returns the tests of its operands that this needs. `is_fixed` says
/// which arrays the region leaves alone.
pub fn drop_rare_paths(statement: &mut Statement, is_fixed: &dyn Fn(usize) -> bool) -> Vec<Statement> {
    let (mut leaves, mut most) = (BTreeSet::new(), 1);
    let body = statement.body.folded(|body, op| {
        let mut own = BTreeSet::new();
        let degrees = op
            .args
            .iter()
            .filter(|_| op.kind == Kind::Compare("uno"))
            .map(|&arg| degree(body, arg, is_fixed, &mut own));
        most = most.max(degrees.collect::<Option<Vec<_>>>()?.into_iter().max()?);
        leaves.extend(own);
        Some(false)
    });
    let products = |body: &Computation<Access>| body.ops.iter().filter(|op| op.is_complex_product()).count();
    if products(&body) == products(&statement.body) {
        return Vec::new();
    }
    statement.body = body;
    leaves.into_iter().map(|leaf| Statement { body: is_large(leaf, most), ..statement.clone() }).collect()
}

/// Of a value as a polynomial in what the guard can look at, which is added to `leaves`.
fn degree(
    body: &Computation<Access>,
    at: usize,
    is_fixed: &dyn Fn(usize) -> bool,
    leaves: &mut BTreeSet<Op<Access>>,
) -> Option<i64> {
    let op = Some(&body.ops[at]).filter(|op| op.guard.is_none() && op.ty.is_floating())?;
    let of_args = op.args.iter().map(|&arg| degree(body, arg, is_fixed, leaves)).collect::<Option<Vec<_>>>()?;
    let is_leaf = match &op.kind {
        Kind::Load(access) => is_fixed(access.array) && !access.subscripts.is_empty(),
        kind => matches!(kind, Kind::Param(_) | Kind::Constant(_)),
    };
    match (&op.kind, &of_args[..]) {
        _ if is_leaf => {
            leaves.insert(op.clone());
            Some(1)
        }
        (Kind::Negate, &[a]) => Some(a),
        (Kind::Binary(Binary::FAdd | Binary::FSub), &[a, b]) => Some(a.max(b)),
        (Kind::Binary(Binary::FMul), &[a, b]) => Some(a + b),
        (Kind::Intrinsic("fmuladd"), &[a, b, c]) => Some(c.max(a + b)),
        _ => None,
    }
}

/// Whether a value is so large that `degree` factors like it might overflow, or is no number. Its bits tell, and raise
/// no exception.
fn is_large(leaf: Op<Access>, degree: i64) -> Computation<Access> {
    let (width, fraction, bias) = if leaf.ty == Type::Float { (32, 23, 127) } else { (64, 52, 1023) };
    let (ty, mut body) = (Type::Int(width), Computation { ops: vec![leaf] });
    let limit = ((bias + (bias - HEADROOM) / degree) as u64) << fraction;
    let [no_sign, limit] = [u64::MAX >> (65 - width), limit].map(|bits| body.add(Kind::Constant(bits), ty, &[]));
    let bits = body.add(Kind::Cast("bitcast"), ty, &[0]);
    let magnitude = body.add(Kind::Binary(Binary::And), ty, &[bits, no_sign]);
    body.add(Kind::Compare("ugt"), Type::BOOL, &[magnitude, limit]);
    body
}
