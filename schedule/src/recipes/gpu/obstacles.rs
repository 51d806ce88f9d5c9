//! What a device cannot compute as a CPU does.

use polyopt_model::{Cond, Kind, Scop, Storage, Type};

/// Those that every device computes exactly as a CPU does.
const EXACT_INTRINSICS: [&str; 16] = [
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
];

/// Why the region's statements cannot run on a device, if they cannot.
pub fn obstacle(scop: &Scop) -> Option<String> {
    if scop.depends_on_data() {
        return Some("its loops or subscripts depend on data".into());
    }
    scop.statements.iter().flat_map(|statement| &statement.body.ops).find_map(|op| match (&op.kind, op.ty) {
        (Kind::Libm { name, .. }, _) if !op.is_square_root() => Some(format!("a device may round {name} differently")),
        (Kind::Intrinsic(name), _) if !EXACT_INTRINSICS.contains(name) => {
            Some(format!("a device may compute {name} differently"))
        }
        (_, Type::Pointer) => Some("it computes with pointers".into()),
        (_, Type::Half | Type::BFloat) => Some("it has 16-bit floating-point numbers".into()),
        (_, Type::Int(bits)) if ![1, 8, 16, 32, 64].contains(&bits) => Some(format!("it has {bits}-bit integers")),
        (Kind::Load(access) | Kind::Store(access), _) => match &scop.arrays[access.array] {
            array if op.is_indirect() => Some(format!("{} is read through an index array", array.name)),
            array if scop.row_table(access.array).is_some() => {
                Some(format!("the rows of {} come from a table", array.name))
            }
            _ if scop.expectations.iter().any(Cond::is_false) => {
                Some("it reads an array in windows that overlap".into())
            }
            array if matches!(array.storage, Storage::Memory { aligned: false, .. }) => {
                Some(format!("{} may be misaligned", array.name))
            }
            _ => None,
        },
        _ => None,
    })
}
