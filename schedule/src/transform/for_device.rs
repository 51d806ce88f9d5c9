//! A region as a device sees it: with each table's rows in one block, and with pointers as numbers.

use crate::analysis::footprint::Footprint;
use polyopt_isl::Result;
use polyopt_model::{Access, Binary, Computation, Index, Kind, Op, Scop, Storage, Type, Var};

/// Its instances and their dependences are the same.
pub fn for_device(scop: &Scop) -> Result<Scop> {
    let mut changed = scop.clone();
    for array in 0..scop.arrays.len() {
        let pitches = Footprint::of(scop, array).map_or(Ok(Vec::new()), |footprint| footprint.least_pitches())?;
        if let Storage::Memory { origin, strides, .. } = &mut changed.arrays[array].storage {
            for (pitch, bytes) in pitches.iter().rev() {
                strides.iter_mut().chain([&mut *origin]).for_each(|index| *index = index.with(*pitch, bytes));
            }
        }
    }
    changed.statements.iter_mut().for_each(|statement| pointers_as_numbers(&mut statement.body));
    Ok(changed)
}

fn pointers_as_numbers(body: &mut Computation<Access>) {
    let bytes = Vec::from_iter(body.ops.iter().map(|op| op.ty.bytes()));
    for Op { kind, ty, args, .. } in &mut body.ops {
        *kind = match (&*kind, *ty) {
            (Kind::Param(param), Type::Pointer) => Kind::Index(Index::from(Var::Param(*param))),
            (Kind::Advance, _) => Kind::Binary(Binary::Add),
            (Kind::Cast("ptrtoint" | "inttoptr"), _) => match bytes[args[0]].cmp(&ty.bytes()) {
                std::cmp::Ordering::Less => Kind::Cast("zext"),
                std::cmp::Ordering::Equal => Kind::Intrinsic("freeze"),
                std::cmp::Ordering::Greater => Kind::Cast("trunc"),
            },
            (other, _) => other.clone(),
        };
        if *ty == Type::Pointer {
            *ty = Type::INDEX;
        }
    }
}
