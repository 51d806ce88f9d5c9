//! A region's local arrays. New code reaches them without passing the markers of their scopes.

use super::region::Region;
use crate::llvm::ir::{Def, End, Value, ValueId};
use crate::reason::{Reason, Result};
use std::collections::BTreeMap;

/// What a region may add to its function's stack.
const MAX_EXTRA_BYTES: i64 = 1024;

/// The largest array that vector registers might hold.
const MAX_REGISTER_BYTES: i64 = 1024;

/// With C++'s `new[]` and `delete[]`.
const ALLOCATORS: [&str; 4] = ["malloc", "calloc", "aligned_alloc", "_Znam"];
const DEALLOCATORS: [&str; 2] = ["free", "_ZdaPv"];

#[derive(Default)]
pub struct Scopes {
    /// Those that live only inside the region. They must live while its new code runs.
    pub inner: Vec<ValueId>,
    /// The markers of those that are live on entry or on exit. Without markers, an array lives throughout.
    pub stray_markers: Vec<ValueId>,
}

impl Region<'_> {
    /// The bytes of an argument that is a small local array, if the region cannot reach it in any other way.
    pub fn small_private_array(&self, array: ValueId, arguments: &[ValueId]) -> Option<i64> {
        let function = self.function;
        let Def::Alloca { bytes: bytes @ 1..=MAX_REGISTER_BYTES } = function.values[array].def else { return None };
        let has_alias = arguments.iter().any(|&other| other != array && function.root(other) == array);
        (!has_alias && !self.escapes(array)).then_some(bytes)
    }

    /// Whether the function does more with the address of a local array than to load and store there.
    pub fn escapes(&self, array: ValueId) -> bool {
        let function = self.function;
        let is_inside = |pointer: &ValueId| function.root(*pointer) == array;
        let keeps_address = |user: &Value| match user.def {
            Def::Load { .. } | Def::Offset { .. } => false,
            Def::Store { .. } => is_inside(&user.operands[0]),
            _ if user.intrinsic().is_some_and(|name| name.starts_with("lifetime.") || name.starts_with("mem")) => false,
            _ => user.operands.iter().any(is_inside),
        };
        function.values.iter().any(keeps_address)
            || function.blocks.iter().flat_map(|block| &block.end_operands).any(is_inside)
    }

    /// Whether the function allocates an array, and outside the region only fills it, tests its address and frees it.
    pub fn is_only_reader(&self, array: ValueId) -> bool {
        let function = self.function;
        let calls = |value: &Value, names: &[&str]| matches!(&value.def, Def::Call(call) if call.is_builtin && names.contains(&&*call.callee));
        let (own, is_inside) = (&function.values[array], |pointer: &ValueId| function.root(*pointer) == array);
        let is_harmless = |(id, user): (ValueId, &Value)| match user.def {
            Def::Load { .. } if self.block_of(id).is_some() => true,
            Def::Offset { .. } | Def::Compare { .. } => true,
            Def::Store { .. } => !is_inside(&user.operands[0]),
            _ if user.intrinsic().is_some_and(|name| name.starts_with("lifetime.") || name.starts_with("memset.")) => {
                true
            }
            _ => calls(user, &DEALLOCATORS) || !user.operands.iter().any(is_inside),
        };
        (matches!(own.def, Def::Alloca { .. }) || calls(own, &ALLOCATORS))
            && function.values.iter().enumerate().all(is_harmless)
            && !function
                .blocks
                .iter()
                .filter(|block| block.end != End::Invoke)
                .flat_map(|block| &block.end_operands)
                .any(is_inside)
    }

    pub fn scopes(&self) -> Result<Scopes> {
        let function = self.function;
        let mut markers: BTreeMap<ValueId, Vec<(ValueId, bool)>> = BTreeMap::new();
        for (id, value) in function.values.iter().enumerate() {
            value.lifetime_marker().inspect(|&(object, begins)| markers.entry(object).or_default().push((id, begins)));
        }
        markers.retain(|_, markers| markers.iter().any(|&(marker, _)| self.block_of(marker).is_some()));

        let (mut scopes, mut extra, mut spans) = (Scopes::default(), 0, Vec::new());
        for (object, markers) in markers {
            let Def::Alloca { bytes } = function.values[object].def else { continue };
            let places = |wanted: bool| {
                let own = markers
                    .iter()
                    .filter(move |(marker, begins)| *begins == wanted && self.block_of(*marker).is_some());
                own.map(|&(marker, _)| self.place(marker))
            };
            let is_outside = |&(marker, _): &(ValueId, bool)| {
                self.block_of(marker).is_none()
                    && function.values[marker].block.is_some_and(|block| self.cfg.may_return[block])
            };
            match places(true).min().zip(places(false).max()) {
                Some((first, last)) if first < last && !markers.iter().any(is_outside) => {
                    scopes.inner.push(object);
                    spans.push((first..=last, bytes));
                }
                _ => scopes.stray_markers.extend(markers.iter().map(|marker| marker.0)),
            }
            extra += bytes;
        }
        let live_at = |place| spans.iter().filter(|span| span.0.contains(place)).map(|span| span.1).sum::<i64>();
        let needed_anyway = spans.iter().map(|span| live_at(span.0.start())).max().unwrap_or(0);
        if extra - needed_anyway > MAX_EXTRA_BYTES { Err(Reason::LocalArrays.into()) } else { Ok(scopes) }
    }
}
