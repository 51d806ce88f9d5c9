//! What a device cannot compute as a CPU does.

use polyopt_model::{Kind, Scop, Storage, Type};

/// Those that every device computes exactly as a CPU does.
const EXACT_INTRINSICS: [&str; 19] = [
    "freeze",
    "fmuladd",
    "fma",
    "fabs",
    "sqrt",
    "copysign",
    "floor",
    "ceil",
    "trunc",
    "rint",
    "nearbyint",
    "smin",
    "smax",
    "umin",
    "umax",
    "abs",
    "maxnum",
    "minnum",
    "greater",
];

/// Why the region's statements cannot run on a device, if they cannot.
pub fn obstacle(scop: &Scop, fast_math: bool) -> Option<String> {
    if scop.exchange_by_pointers.is_some() {
        return Some("it exchanges the pointers to rows".into());
    }
    scop.statements.iter().flat_map(|statement| &statement.body.ops).find_map(|op| match (&op.kind, op.ty) {
        _ if let Some(name) = op.device_math() => {
            (!fast_math).then(|| format!("a device rounds {name} differently, which --fast-math allows"))
        }
        (Kind::Libm { name, .. }, _) if !op.is_square_root() => Some(format!("kernels have no {name}")),
        (Kind::Intrinsic(name), _) if !EXACT_INTRINSICS.contains(name) => {
            Some(format!("a device may compute {name} differently"))
        }
        (_, Type::Half | Type::BFloat) => Some("it has 16-bit floating-point numbers".into()),
        (_, Type::Int(bits)) if ![1, 8, 16, 32, 64].contains(&bits) => Some(format!("it has {bits}-bit integers")),
        (Kind::Load(access) | Kind::Store(access), _) => {
            let (array, has_table) = (&scop.arrays[access.array], scop.row_table(access.array).is_some());
            if op.is_indirect() && (has_table || scop.indirections(access.array).is_none() || scop.writes(access.array))
            {
                return Some(format!("it cannot be told ahead which elements of {} are read", array.name));
            }
            let is_misaligned = matches!(array.storage, Storage::Memory { aligned: false, .. });
            (is_misaligned || (has_table && op.ty.bytes() > array.unit))
                .then(|| format!("{} may be misaligned", array.name))
        }
        _ => None,
    })
}
