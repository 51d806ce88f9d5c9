//! Whether two arrays share a byte, as conditions on their addresses.

use crate::analysis::footprint::Footprint;
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Index, Scop, Var};

/// The addresses of an array that are touched directly.
pub struct Extent {
    pub first: Index,
    pub end: Index,
    pub base: Var,
    columns: Option<Columns>,
}

/// Each row touches no more than `width` bytes, and those begin a whole number of pitches from `first`.
struct Columns {
    first: Index,
    width: Index,
    pitch: Index,
    /// The outer strides are multiples of the pitch.
    holds: Cond,
}

impl Extent {
    /// `None` for a temporary, and for an array whose rows come from a table.
    pub fn of(scop: &Scop, array: usize) -> Result<Option<Extent>> {
        let Some(footprint) = Footprint::of(scop, array).filter(|_| scop.row_table(array).is_none()) else {
            return Ok(None);
        };
        let base = Var::Param(footprint.base);
        let (first, end) =
            if scop.writes(array) { footprint.range(false)? } else { footprint.box_range(0, &Set::all())? };
        let columns = |(pitch, outer): (&Index, &[Index])| {
            let holds = Cond::all(outer.iter().map(|stride| stride.modulo(pitch.at_least(1)).equals(0)));
            let (first, end) = footprint.columns()?;
            Result::Ok(Columns { width: end - &first, first: first + base, pitch: pitch.clone(), holds })
        };
        Ok(Some(Extent {
            first: first + base,
            end: end + base,
            base,
            columns: footprint.pitch().map(columns).transpose()?,
        }))
    }

    pub fn misses(&self, first: &Index, end: &Index) -> Cond {
        self.end.is_le(first) | end.is_le(&self.first)
    }

    /// Blocks of one matrix may lie side by side in the same rows.
    pub fn is_apart_from(&self, other: &Extent) -> Cond {
        let side_by_side = self.columns.as_ref().zip(other.columns.as_ref()).map_or(Cond::FALSE, |(own, theirs)| {
            let gap = (&theirs.first - &own.first).modulo(own.pitch.at_least(1));
            own.holds.clone()
                & theirs.holds.clone()
                & own.pitch.equals(&theirs.pitch)
                & gap.within(&own.width, &own.pitch - &theirs.width)
        });
        self.misses(&other.first, &other.end) | side_by_side
    }
}
