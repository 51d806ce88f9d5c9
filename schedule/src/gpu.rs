//! Maps a region to a GPU: sequential outer loops stay on the host, parallel loops become a grid of threads.

use crate::Options;
use crate::axes::Walk;
use crate::group::{Axis, Group, cut_at};
use crate::tree::{Names, Role, Shape, Tree};
use polyopt_isl::Result;
use polyopt_model::{Index, Kind, Scop, Storage, Type, Var};

const MAX_BLOCK_THREADS: i64 = 1024;
const MAX_BLOCK_DEPTH: i64 = 64;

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
    scop.statements.iter().flat_map(|statement| &statement.body.ops).find_map(|op| match (&op.kind, op.ty) {
        (Kind::Libm { name, .. }, _) if !op.is_square_root() => Some(format!("a device may round {name} differently")),
        (Kind::Intrinsic(name), _) if !EXACT_INTRINSICS.contains(name) => {
            Some(format!("a device may compute {name} differently"))
        }
        (_, Type::Pointer) => Some("it computes with pointers".into()),
        (_, Type::Int(bits)) if ![1, 8, 16, 32, 64].contains(&bits) => Some(format!("it has {bits}-bit integers")),
        (Kind::Load(access) | Kind::Store(access), _) => match &scop.arrays[access.array] {
            array if access.is_indirect(array) => Some(format!("{} is read through an index array", array.name)),
            array if matches!(array.storage, Storage::Memory { aligned: false, .. }) => {
                Some(format!("{} may be misaligned", array.name))
            }
            _ => None,
        },
        _ => None,
    })
}

pub struct Mapper<'a> {
    pub scop: &'a Scop,
    pub options: &'a Options,
    pub names: &'a Names,
}

impl Mapper<'_> {
    /// `position` is the innermost host loop.
    pub fn map(&self, group: &Group, position: Option<(Var, i64)>) -> Result<Tree> {
        let parts = group.components().into_iter().map(|component| self.component(&group.select(&component), position));
        Ok(Tree::sequence(group, parts.collect::<Result<_>>()?))
    }

    fn component(&self, group: &Group, position: Option<(Var, i64)>) -> Result<Tree> {
        let mut axes = group.parallel_axes(self.scop)?;
        if axes.is_empty() && group.depth() > 1 {
            if let Some((var, sign)) = position {
                let parts = cut_at(group, &[(var, sign, 1)])?;
                if self.parallelism(&parts)? > 0 {
                    return self.map(&parts, None);
                }
            }
            if let Some((axis, sign)) = self.host_axis(group)? {
                return Tree::looped(group, self.names, &axis, 1, Role::Sequential, |body, var| {
                    self.map(body, Some((var, sign)))
                });
            }
        }
        // Neighbouring threads along x should touch neighbouring elements.
        axes.sort_by_key(|(counter, axis)| {
            let walk = Walk::of(self.scop, group, axis);
            (walk.scattered, std::cmp::Reverse((walk.consecutive, *counter)))
        });
        axes.truncate(3);
        let mut room = MAX_BLOCK_THREADS;
        let defaults = if axes.len() == 1 { [128, 1, 1] } else { [32, 8, 1] };
        let mut grid = Vec::new();
        for (dimension, (_, axis)) in axes.iter().enumerate() {
            let wanted = self.options.tile_size(axes.len() - 1 - dimension).unwrap_or(defaults[dimension]);
            let threads = wanted.min(room).min(if dimension == 2 { MAX_BLOCK_DEPTH } else { room });
            room /= threads;
            grid.push((axis, Role::Grid { dimension, threads }));
        }
        Ok(Tree::new(group, Shape::Launch(Box::new(self.grid(&Group::unordered(group.pieces.clone()), &grid)?))))
    }

    fn grid(&self, group: &Group, loops: &[(&Axis, Role)]) -> Result<Tree> {
        match loops.split_last() {
            Some((&(axis, role), inner)) => {
                Tree::looped(group, self.names, axis, 1, role, |body, _| self.grid(body, inner))
            }
            None => Tree::in_source_order(self.scop, group, self.names),
        }
    }

    /// The fewest parallel loops that a deepest component has.
    fn parallelism(&self, group: &Group) -> Result<usize> {
        let deepest = group
            .components()
            .into_iter()
            .map(|component| group.select(&component))
            .filter(|part| part.depth() == group.depth());
        Ok(deepest
            .map(|part| part.parallel_axes(self.scop))
            .collect::<Result<Vec<_>>>()?
            .iter()
            .map(Vec::len)
            .min()
            .unwrap_or(0))
    }

    /// The sequential loop that leaves the most parallelism inside it, and its direction.
    fn host_axis(&self, group: &Group) -> Result<Option<(Axis, i64)>> {
        let (mut best, mut most) = (None, 0);
        for &counter in &group.pieces[group.leader()].free {
            let Some(axis) = group.forward_axis(self.scop, counter)? else { continue };
            let (var, sign) = (self.names.fresh(), axis[group.leader()].coefficient(counter));
            let body = group.iteration(&axis, 1, var)?;
            let found = match self.parallelism(&body)? {
                0 => self.parallelism(&cut_at(&body, &[(var, sign, 1)])?)?,
                found => found,
            };
            if found > most {
                (best, most) = (Some((axis, sign)), found);
            }
        }
        if best.is_some() {
            return Ok(best);
        }
        let band = group.permutable_band(self.scop)?;
        let wavefront: Axis =
            (0..group.pieces.len()).map(|piece| band.iter().map(|axis| axis[piece].clone()).sum::<Index>()).collect();
        if band.len() > 1 && self.parallelism(&group.iteration(&wavefront, 1, self.names.fresh())?)? > 0 {
            return Ok(Some((wavefront, 1)));
        }
        let source = group.source_axes(self.scop).into_iter().next().filter(|axis| group.is_forward(axis) == Ok(true));
        let has_more = |axis: &Axis| -> Result<bool> {
            Ok(group.depth() > 2 || group.iteration(axis, 1, self.names.fresh())?.components().len() > 1)
        };
        Ok(source.filter(|axis| has_more(axis) == Ok(true)).map(|axis| (axis, 1)))
    }
}
