//! The accesses of a loop that walk along the same few rows, with one row in each lane.

use crate::cost::cpu::MAX_SQUARE_SHIFT;
use polyopt_model::{Address, Computation, Index, Lanes, Op, Type, Var};
use std::collections::BTreeSet;

/// Where an access lies from its window's anchor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub rows: i64,
    /// In steps.
    pub shift: i64,
}

type Use<'a> = (&'a Op<Address>, &'a Address);

/// Element (row, column) lies at `anchor + row × row_bytes + column × step_bytes`.
pub struct Window {
    pub anchor: Address,
    pub ty: Type,
    pub row_bytes: Index,
    pub step_bytes: i64,
    side: i64,
    /// The accesses that always run and begin at a whole number of vectors. Only their rows are held in registers.
    sure: BTreeSet<Place>,
    pub stores: BTreeSet<Place>,
    /// Of all accesses that it serves.
    shifts: BTreeSet<i64>,
}

impl Window {
    /// The windows on a buffer. If it is written, one must serve all its accesses, since others could share elements.
    pub fn all_on(buffer: usize, runs: &[Computation<Address>], step: Var, lanes: Lanes) -> Vec<Window> {
        let mut left: Vec<Use> = runs.iter().flat_map(Computation::accesses).filter(|a| a.1.buffer == buffer).collect();
        if let Some(&store) = left.iter().find(|(op, _)| op.is_store()) {
            let window = Window::around(store, &left, step, lanes);
            return window.filter(|window| left.iter().all(|&access| window.serves(access))).into_iter().collect();
        }
        let mut windows = Vec::new();
        while let Some(window) = (left.iter().filter_map(|&anchor| Window::around(anchor, &left, step, lanes)))
            .max_by_key(|window| left.iter().filter(|&&access| window.serves(access)).count())
        {
            left.retain(|&access| !window.serves(access));
            windows.push(window);
        }
        windows
    }

    fn around((op, anchor): Use, accesses: &[Use], step: Var, lanes: Lanes) -> Option<Window> {
        let (row_bytes, step_bytes) = (anchor.offset.stride(lanes.var)?, anchor.offset.slope(step)?);
        let is_narrow = row_bytes.as_constant().is_some_and(|bytes| bytes.abs() < lanes.count * op.ty.bytes());
        if is_narrow || step_bytes.abs() != op.ty.bytes() || !op.ty.fills_its_bytes() || row_bytes.uses(lanes.var) {
            return None;
        }
        let (anchor, side) = (anchor.clone(), lanes.count);
        let [sure, stores] = [(); 2].map(|()| BTreeSet::new());
        let mut window = Window { anchor, ty: op.ty, row_bytes, step_bytes, side, sure, stores, shifts: [0].into() };
        for &access in accesses.iter().filter(|(op, _)| op.guard.is_none()) {
            let place = window.locate(access).filter(|place| place.rows % side == 0);
            window.sure.extend(place);
            if access.0.is_store() && place.is_some_and(|place| window.stored_shift(place.rows).is_none()) {
                window.stores.extend(place);
            }
        }
        let served = accesses.iter().filter(|&&access| window.serves(access));
        window.shifts = served.filter_map(|&access| Some(window.locate(access)?.shift)).collect();
        window.sure.contains(&Place { rows: 0, shift: 0 }).then_some(window)
    }

    pub fn locate(&self, (op, address): Use) -> Option<Place> {
        let distance = &address.offset - &self.anchor.offset;
        let rows = match self.row_bytes.terms().find(|(_, factors)| !factors.is_empty()) {
            Some((each, factors)) => distance.terms().find(|term| term.1 == factors).map_or(0, |term| term.0 / each),
            None => (distance.as_constant()? as f64 / self.row_bytes.constant_term() as f64).round() as i64,
        };
        let bytes = (distance - &self.row_bytes * rows).as_constant()?;
        let is_plain = op.ty == self.ty && op.args.len() == usize::from(op.is_store());
        let is_near = bytes % self.step_bytes == 0 && (bytes / self.step_bytes).abs() <= MAX_SQUARE_SHIFT;
        (address.buffer == self.anchor.buffer && is_plain && is_near)
            .then_some(Place { rows, shift: bytes / self.step_bytes })
    }

    /// A load may be one row off the rows that are held.
    pub fn serves(&self, access: Use) -> bool {
        self.locate(access).is_some_and(|place| match access.0.is_store() {
            true => access.0.guard.is_none() && self.stores.contains(&place),
            false => (-1..=1).any(|off| self.holds(place.rows + off)),
        })
    }

    /// Whether the vector that begins at this row is in registers.
    pub fn holds(&self, rows: i64) -> bool {
        self.sure.iter().any(|place| place.rows == rows)
    }

    /// The first row of each vector that is in registers.
    pub fn vectors(&self) -> BTreeSet<i64> {
        self.sure.iter().map(|place| place.rows).collect()
    }

    pub fn stored_shift(&self, rows: i64) -> Option<i64> {
        self.stores.iter().find(|place| place.rows == rows).map(|place| place.shift)
    }

    /// Those that the steps of one square touch, counted from its first step.
    pub fn columns(&self) -> std::ops::Range<i64> {
        self.shifts.first().copied().unwrap_or(0)..self.shifts.last().copied().unwrap_or(0) + self.side
    }

    /// How many steps the loop must have before and after a square, for all of its elements to be known to exist.
    pub fn margins(&self) -> [i64; 2] {
        let columns = self.columns();
        self.vectors().into_iter().fold([0, 0], |[before, after], rows| {
            let shifts = || self.sure.iter().filter(|place| place.rows == rows).map(|place| place.shift);
            let (first, last) = (shifts().min().unwrap_or(0), shifts().max().unwrap_or(0));
            [before.max(first - columns.start), after.max(columns.end - self.side - last)]
        })
    }
}
