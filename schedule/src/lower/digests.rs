//! What `--verify` hashes.

use super::transfer::{is_sure, stored_types};
use crate::analysis::footprint::Footprint;
use polyopt_isl::Result;
use polyopt_model::{Computation, Kind, Node, Op, Scop};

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
