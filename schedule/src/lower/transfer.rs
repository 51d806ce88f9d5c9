//! What moves to a device and back.

use crate::analysis::footprint::{Footprint, element};
use crate::analysis::liveness::{operations, reads_follow_writes};
use crate::guard::Inspector;
use crate::transform::if_convert::changes_only;
use polyopt_isl::{Error, Result, Set};
use polyopt_model::{
    Access, Address, Buffer, Check, Computation, Cond, DeviceArray, Index, Node, Op, Scop, Transfers, Type, Upload, Var,
};
use std::collections::BTreeSet;

/// No device holds more. Ranges that were worked out for more may have overflowed.
const MAX_BYTES: i64 = 1 << 44;

fn accesses(scop: &Scop, array: usize) -> impl Iterator<Item = &Op<Access>> {
    scop.statements.iter().flat_map(move |statement| operations(statement, array)).map(|(op, _)| op)
}

pub fn stored_types(scop: &Scop, array: usize) -> BTreeSet<Type> {
    accesses(scop, array).filter(|op| op.is_store()).map(|op| op.ty).collect()
}

pub fn is_sure(op: &Op<Access>) -> bool {
    op.place().is_some_and(|access| access.is_sure)
}

/// Whether some elements are touched only if the data says so. They may not exist.
fn is_uncertain(footprint: &Footprint) -> Result<bool> {
    Ok(!footprint.units(|op| !is_sure(op)).is_subset(&footprint.units(is_sure))?)
}

/// An array with rows from a table that may not exist, and that the guard does not probe.
pub fn uncertain_rows(scop: &Scop) -> Result<Option<usize>> {
    for array in (0..scop.arrays.len()).filter(|&array| scop.row_table(array).is_some() && !scop.may_overreach) {
        if Footprint::of(scop, array).map_or(Ok(false), |footprint| is_uncertain(&footprint))? {
            return Ok(Some(array));
        }
    }
    Ok(None)
}

/// `on_device` is the region with the device's layout, and `used` are the buffers that the kernels touch.
pub fn transfers(
    scop: &Scop,
    on_device: &Scop,
    used: &BTreeSet<usize>,
    inspector: &mut Inspector,
) -> Result<Transfers> {
    let (checks, arrays, gather, write_back) = Default::default();
    let mut plan = TransferPlan { scop, inspector, checks, arrays, gather, write_back };
    for &buffer in used {
        let layouts =
            [scop, on_device].map(|own| (buffer < own.arrays.len()).then(|| Footprint::of(own, buffer)).flatten());
        match (&plan.inspector.buffers[buffer], layouts) {
            (Buffer::Stack { .. } | Buffer::Shared { .. } | Buffer::HostCopy { .. }, _) => {}
            (Buffer::Heap { bytes, .. }, _) => plan.arrays.push(DeviceArray {
                buffer,
                first: 0.into(),
                bytes: bytes.clone(),
                upload: None,
                download: false,
            }),
            (_, [Some(here), Some(there)]) => plan.add_memory(buffer, &here, &there)?,
            _ => plan.add_result(buffer),
        }
    }
    let TransferPlan { checks, arrays, gather, write_back, .. } = plan;
    Ok(Transfers { checks, arrays, gather: Node::Block(gather), write_back: Node::Block(write_back) })
}

struct TransferPlan<'a, 'b> {
    scop: &'a Scop,
    inspector: &'a mut Inspector<'b>,
    checks: Vec<Check>,
    arrays: Vec<DeviceArray>,
    gather: Vec<Node>,
    write_back: Vec<Node>,
}

impl TransferPlan<'_, '_> {
    fn host_copy(&mut self, of: usize) -> usize {
        let buffers = &mut *self.inspector.buffers;
        buffers.push(Buffer::HostCopy { name: format!("{}.host", buffers[of].name()), of });
        buffers.len() - 1
    }

    fn add_result(&mut self, buffer: usize) {
        let [copy, result] = [self.host_copy(buffer), buffer].map(|buffer| Address { buffer, offset: 0.into() });
        let copies =
            stored_types(self.scop, buffer).into_iter().map(|ty| Computation::copy(copy.clone(), result.clone(), ty));
        self.write_back.extend(copies.map(|copy| Node::Run(copy, None)));
        self.arrays.push(DeviceArray { buffer, first: 0.into(), bytes: 8.into(), upload: None, download: true });
    }

    fn add_memory(&mut self, array: usize, here: &Footprint, there: &Footprint) -> Result<()> {
        let (scop, is_overwritten) = (self.scop, self.is_written_before_use(array)?);
        let has_table = scop.row_table(array).is_some();
        let upload = (!is_overwritten).then_some(if has_table { Upload::Gathered } else { Upload::InPlace });
        let download = scop.writes(array) && !(is_overwritten && scop.scratch.iter().any(|own| own.0 == array));
        let (first, end) = if has_table { there.box_range(0, &Set::all())? } else { self.range(array, here)? };
        self.arrays.push(DeviceArray { buffer: array, bytes: (end - &first).at_least(0), first, upload, download });

        let subscripts = accesses(scop, array).find_map(Op::place).map_or(0, |access| access.subscripts.len());
        let offset = there.offset(&Vec::from_iter((0..subscripts).map(|dimension| element(dimension).into())));
        let copy = Address { buffer: self.host_copy(array), offset };
        if upload == Some(Upload::Gathered) {
            for ty in BTreeSet::from_iter(accesses(scop, array).map(|op| op.ty)) {
                let gather = |from| Computation::copy(from, copy.clone(), ty);
                self.gather.push(here.walk(&here.starts(|op| op.ty == ty), gather)?);
            }
        }
        // Other threads may own the gaps, so only what was written is stored.
        for ty in stored_types(scop, array).into_iter().filter(|_| download) {
            let is_certain = |op: &Op<Access>| is_sure(op) && !scop.depends_on_data();
            let stores =
                |certain: bool| here.starts(move |op| op.is_store() && op.ty == ty && is_certain(op) == certain);
            let store = |to| Computation::copy(copy.clone(), to, ty);
            self.write_back.push(here.walk(&stores(true), store)?);
            self.write_back.push(here.walk(&stores(false), |to| changes_only(&store(to), |_| true))?);
        }
        Ok(())
    }

    /// Whether the device needs none of an array's old values.
    fn is_written_before_use(&self, array: usize) -> Result<bool> {
        let scop = self.scop;
        let is_plain = |op: &Op<Access>| {
            is_sure(op)
                && op.guard.is_none()
                && op.data_argument().is_none()
                && op.ty.bytes() == scop.arrays[array].unit
        };
        let users = Vec::from_iter(scop.statements.iter().map(|user| (user, Set::new(&user.domain))));
        Ok(!scop.depends_on_data()
            && accesses(scop, array).all(is_plain)
            && reads_follow_writes(&users, array, &Cond::TRUE)?)
    }

    /// The offsets of the first byte and the end. Where the source need not touch both, a check sees that they exist.
    fn range(&mut self, array: usize, footprint: &Footprint) -> Result<(Index, Index)> {
        let scop = self.scop;
        let leaves_rows = !scop.writes(array) && scop.expectations.iter().any(Cond::is_false);
        let exact = match (!leaves_rows).then(|| footprint.range(true)) {
            None | Some(Err(Error::Failed(_))) => None,
            Some(range) => Some(range?),
        };
        let needs_probe = exact.is_none() || scop.depends_on_data() || is_uncertain(footprint)?;
        let (mut first, mut end) = exact.map_or_else(|| footprint.box_range(0, &Set::all()), Ok)?;
        let mut inspections = Vec::new();
        for (inspection, [from, to]) in self.inspector.reaches(scop, array)? {
            (first, end) = (first.at_most(from), end.at_least(to));
            inspections.push(inspection);
        }
        // The device's copy is aligned as the host's is. The few bytes before the first are on its page.
        let (base, alignment) =
            (Var::Param(footprint.base), accesses(scop, array).map(|op| op.ty.bytes()).max().unwrap_or(1));
        if alignment > scop.arrays[array].unit {
            first = &first - (&first + base).modulo(alignment);
        }
        if needs_probe || !inspections.is_empty() {
            let check =
                Check::new((&end - &first).is_le(MAX_BYTES), format!("all of {} exists", scop.arrays[array].name));
            self.checks.push(Check { inspections, probe: Some([&first + base, &end + base]), ..check });
        }
        Ok((first, end))
    }
}
