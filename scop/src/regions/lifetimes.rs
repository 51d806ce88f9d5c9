//! Local arrays whose scope begins or ends inside a region. New code reaches them without passing those markers.

use super::region::Region;
use crate::llvm::ir::{Def, ValueId};
use crate::reason::{Reason, Result};
use std::collections::BTreeMap;

/// What a region may add to its function's stack.
const MAX_EXTRA_BYTES: i64 = 1024;

#[derive(Default)]
pub struct Scopes {
    /// Those that live only inside the region. They must live while its new code runs.
    pub inner: Vec<ValueId>,
    /// The markers of those that are live on entry or on exit. Without markers, an array lives throughout.
    pub stray_markers: Vec<ValueId>,
}

impl Region<'_> {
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
