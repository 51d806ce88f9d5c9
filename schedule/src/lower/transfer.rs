//! What moves to a device and back, and what `--verify` hashes.

use crate::analysis::footprint::Footprint;
use crate::transform::if_convert::changes_only;
use polyopt_isl::Result;
use polyopt_model::{Access, Address, Buffer, Computation, DeviceArray, Index, Kind, Node, Op, Scop, Type, Var};
use std::collections::BTreeSet;

fn accesses(scop: &Scop, array: usize) -> impl Iterator<Item = &Op<Access>> {
    let all = scop.statements.iter().flat_map(|statement| statement.body.accesses());
    all.filter(move |(_, access)| access.array == array).map(|(op, _)| op)
}

fn stored_types(scop: &Scop, array: usize) -> BTreeSet<Type> {
    accesses(scop, array).filter(|op| op.is_store()).map(|op| op.ty).collect()
}

fn is_sure(op: &Op<Access>) -> bool {
    op.place().is_some_and(|access| access.is_sure)
}

/// An array with elements that are touched only if the data says so. They may not exist.
pub fn uncertain_array(scop: &Scop) -> Result<Option<usize>> {
    for (array, footprint) in (0..scop.arrays.len()).filter_map(|array| Some((array, Footprint::of(scop, array)?))) {
        if !footprint.units(|op| !is_sure(op)).is_subset(&footprint.units(is_sure))? {
            return Ok(Some(array));
        }
    }
    Ok(None)
}

/// The device's arrays, and the code that stores their results. `used` are the buffers that the kernels touch.
pub fn transfers(scop: &Scop, used: &BTreeSet<usize>, buffers: &mut Vec<Buffer>) -> Result<(Vec<DeviceArray>, Node)> {
    let (mut arrays, mut write_back) = (Vec::new(), Vec::new());
    for &buffer in used {
        let (copy, position) = (buffers.len(), arrays.len());
        let from_copy = |address: &Address| Address { buffer: copy, offset: address.offset.clone() };
        let whole = |bytes: Index, download| DeviceArray { buffer, first: 0.into(), bytes, upload: false, download };
        let array =
            match (&buffers[buffer], (buffer < scop.arrays.len()).then(|| Footprint::of(scop, buffer)).flatten()) {
                (Buffer::Stack { .. } | Buffer::Shared { .. }, _) => continue,
                (Buffer::Heap { bytes, .. }, _) => whole(bytes.clone(), false),
                (_, None) => {
                    let result = Address { buffer, offset: 0.into() };
                    write_back.extend(
                        stored_types(scop, buffer)
                            .into_iter()
                            .map(|ty| Node::Run(Computation::copy(from_copy(&result), result.clone(), ty), None)),
                    );
                    whole(8.into(), true)
                }
                (_, Some(footprint)) => {
                    // Other threads may own the gaps, so only what was written is stored.
                    for ty in stored_types(scop, buffer) {
                        let stores = |sure: bool| {
                            footprint.starts(move |op| op.is_store() && op.ty == ty && is_sure(op) == sure)
                        };
                        write_back.push(footprint.walk(&stores(true), |to| Computation::copy(from_copy(&to), to, ty))?);
                        write_back.push(footprint.walk(&stores(false), |to| {
                            changes_only(&Computation::copy(from_copy(&to), to, ty), |_| true)
                        })?);
                    }
                    // The device's copy is aligned as the host's is. The few bytes before the first are on its page.
                    let (first, end) = footprint.range(true)?;
                    let alignment = accesses(scop, buffer).map(|op| op.ty.bytes()).max().unwrap_or(1);
                    let first = if alignment > scop.arrays[buffer].unit {
                        &first - (&first + Var::Param(footprint.base)).modulo(alignment)
                    } else {
                        first
                    };
                    let upload = accesses(scop, buffer).any(|op| op.is_load() || !is_sure(op));
                    DeviceArray {
                        buffer,
                        bytes: (end - &first).at_least(0),
                        first,
                        upload,
                        download: scop.writes(buffer),
                    }
                }
            };
        if array.download {
            buffers.push(Buffer::Downloaded { name: format!("{}.device", buffers[buffer].name()), array: position });
        }
        arrays.push(array);
    }
    Ok((arrays, Node::Block(write_back)))
}

/// For each written array, a walk that digests the elements that are sure to be written, or to exist and be read.
pub fn digests(scop: &Scop) -> Result<Vec<(String, Node)>> {
    let mut digests = Vec::new();
    for (array, footprint) in (0..scop.arrays.len())
        .filter(|&array| scop.writes(array) && scop.scratch.iter().all(|own| own.0 != array))
        .filter_map(|array| Some((array, Footprint::of(scop, array)?)))
    {
        let mut walks = Vec::new();
        for ty in stored_types(scop, array) {
            let written = footprint
                .starts(|op| op.is_store() && op.ty == ty)
                .and(&footprint.starts(|op| is_sure(op) && op.ty == ty));
            let digest = |address| Computation {
                ops: vec![Op::new(Kind::Load(address), ty, &[]), Op::new(Kind::Digest, ty, &[0])],
            };
            walks.push(footprint.walk(&written.simplified(), digest)?);
        }
        digests.push((scop.arrays[array].name.clone(), Node::Block(walks)));
    }
    Ok(digests)
}
