//! Draws the sizes at which a region is priced: square, thin and tiny ones, all within its assumptions.

use super::timings::MIN_WORK;
use super::values::Values;
use crate::analysis::footprint::Footprint;
use polyopt_isl::Result;
use polyopt_model::{Atom, Cond, Index, Node, Scop, Source, Type, Var};
use std::collections::BTreeSet;

/// Statement instances beyond which nothing changes any more.
const MAX_WORK: i64 = 1 << 38;
/// Extents that are drawn. Few are powers of two, which tiles would fit too well.
const LADDER: [i64; 27] = [
    1, 2, 3, 4, 5, 7, 10, 13, 17, 23, 31, 42, 58, 83, 126, 190, 290, 450, 700, 1100, 2100, 4300, 10_300, 41_000,
    210_000, 1_100_000, 9_000_000,
];
/// The bytes that `malloc` keeps between two blocks.
const ROW_GAP: i64 = 16;
/// Up to this step of the ladder, all extents are also tried alike.
const SQUARE_STEPS: usize = 24;

/// The short side of a thin shape, and the product of its others.
const THIN_EXTENTS: [i64; 2] = [1, 4];
const THIN_WORK: f64 = 2e5;

pub struct Sizes {
    /// Functions of the parameters that tell shapes apart: numbers of iterations, and what conditions test.
    pub extents: Vec<Index>,
    /// About how many statement instances run.
    work: Index,
    /// The integer parameters that matter, and those computed from them.
    free: Vec<Var>,
    derived: Vec<(Var, Index)>,
    flags: BTreeSet<Var>,
    pointers: Vec<Var>,
    assumptions: Vec<Cond>,
    /// Of the loops' conditions, those on parameters alone.
    tests: Vec<Index>,
    state: u64,
}

fn is_fixed(factors: &[Atom]) -> bool {
    !factors.iter().any(Atom::uses_counters)
}

/// Whether it only counts in larger units.
fn is_scaled(index: &Index) -> bool {
    matches!(index.terms().collect::<Vec<_>>()[..], [(1, [Atom::Div(_, unit)])] if unit.as_constant().is_some())
}

fn indices(cond: &Cond) -> Vec<Index> {
    let mut indices = Vec::new();
    cond.any_index(&mut |index| {
        indices.push(index.clone());
        false
    });
    indices
}

impl Sizes {
    /// `loops` are the region's own, and `facts` what the user says of its parameters.
    pub fn new(scop: &Scop, loops: &Node, work: Index, facts: impl Iterator<Item = Cond>) -> Result<Sizes> {
        let (mut extents, mut tests, mut steering) = (Vec::<Index>::new(), Vec::new(), BTreeSet::new());
        loops.walk(&mut |node| match node {
            Node::Loop(looped) => {
                let count = &looped.last - &looped.first + 1;
                steering.extend(count.vars());
                let fixed = crate::analysis::work::without_margin(&count.filter(is_fixed));
                let is_new = extents.iter().all(|known| (known - &fixed).as_constant().is_none());
                extents.extend(
                    (is_new
                        && fixed.as_constant().is_none()
                        && fixed.terms().any(|term| term.0 > 0 && !term.1.is_empty()))
                    .then_some(fixed),
                );
            }
            Node::If(cond, ..) => {
                steering.extend(cond.vars());
                tests.extend(indices(cond).into_iter().filter(|index| !index.uses_counters()));
            }
            _ => {}
        });
        steering.retain(|var| matches!(var, Var::Param(_)));
        let is_told =
            |var: &Var| extents.iter().any(|extent| extent.vars() == BTreeSet::from([*var]) && extent.is_affine());
        let untold = Vec::from_iter(steering.into_iter().filter(|var| !is_told(var)).map(Index::from));
        extents.extend(untold);

        let expected = scop.expectations.iter().filter(|cond| !cond.is_false());
        let assumptions = Cond::all(scop.assumptions.iter().chain(expected).cloned().chain(facts)).conjuncts().to_vec();
        let (free, derived, flags, pointers) = Default::default();
        let mut sizes = Sizes { extents, work, free, derived, flags, pointers, assumptions, tests, state: 1 };
        for (number, parameter) in scop.parameters.iter().enumerate() {
            match (&parameter.source, parameter.ty) {
                (Source::Derived(index), _) if !index.any_var(&mut |var| sizes.pointers.contains(&var)) => {
                    sizes.derived.push((Var::Param(number), index.clone()))
                }
                (Source::Pitch, _) => {}
                (_, Type::Int(bits)) => {
                    sizes.free.push(Var::Param(number));
                    sizes.flags.extend((bits == 1).then_some(Var::Param(number)));
                }
                (_, Type::Pointer) => sizes.pointers.push(Var::Param(number)),
                _ => {}
            }
        }
        // Few draws would meet a condition on a remainder, and it says nothing of the time.
        let is_remainder = |cond: &Cond| {
            sizes.derived.iter().any(|(var, value)| {
                cond.uses(*var)
                    && value.divisions() > 0
                    && !is_scaled(value)
                    && !sizes.extents.iter().any(|extent| extent.uses(*var))
            })
        };
        sizes.assumptions = sizes.assumptions.iter().filter(|cond| !is_remainder(cond)).cloned().collect();
        // Rows from a table are taken to follow each other, as `malloc` leaves them.
        for footprint in (0..scop.arrays.len()).filter_map(|array| Footprint::of(scop, array)) {
            sizes.derived.extend(footprint.least_pitches()?.into_iter().map(|(pitch, bytes)| (pitch, bytes + ROW_GAP)));
        }
        Ok(sizes)
    }

    /// Each extent in turn very short, beside others that are not.
    pub fn thin_shapes(&mut self) -> Vec<Values> {
        let steering = Vec::from_iter(self.free.iter().copied().filter(|&var| self.steers(var)));
        let mut shapes = Vec::new();
        for (thin, short) in
            steering.iter().flat_map(|&var| THIN_EXTENTS.map(|short| (var, short))).filter(|_| steering.len() > 1)
        {
            let long = LADDER.into_iter().find(|&long| (long as f64).powi(steering.len() as i32 - 1) >= THIN_WORK);
            shapes.extend(self.with_extents(|_, var| if var == thin { short } else { long.unwrap_or(short) }));
        }
        shapes
    }

    /// All extents alike, from small to large.
    pub fn squares(&mut self) -> Vec<Values> {
        let some = |&extent: &i64| (0..4).find_map(|_| self.with_extents(|_, _| extent));
        LADDER[..SQUARE_STEPS].iter().filter_map(some).collect()
    }

    /// `None` if this draw breaks an assumption, or has too little or too much work.
    pub fn any_shape(&mut self) -> Option<Values> {
        let top = LADDER.len() - self.below(3) * 5;
        self.with_extents(|sizes, _| LADDER[sizes.below(top)])
    }

    /// Like `values`, with about one extent drawn anew.
    pub fn near(&mut self, values: &Values) -> Option<Values> {
        let (mut values, position) = (values.clone(), self.below(self.free.len()));
        let (var, extent) = (*self.free.get(position)?, LADDER[self.below(LADDER.len())]);
        let (steering, pitches): (Vec<Var>, Vec<Var>) = self.free.iter().partition(|&&var| self.steers(var));
        let mut pending = BTreeSet::from_iter(pitches.iter().copied());
        for var in steering.into_iter().filter(|&own| own == var).chain(pitches) {
            pending.remove(&var);
            self.assign(&mut values, var, extent, &pending);
        }
        self.is_usable(&values).then_some(values)
    }

    fn with_extents(&mut self, mut extent: impl FnMut(&mut Sizes, Var) -> i64) -> Option<Values> {
        let mut values = Values::default();
        // Arrays lie apart, and as `malloc` leaves them: a little off a cache line.
        self.pointers.iter().zip(1..).for_each(|(&var, number)| values.set(var, (number << 42) + 16));
        let mut order = self.free.clone();
        for position in 1..order.len() {
            order.swap(position, self.below(position + 1));
        }
        // Pitches come last, to be as small as the extents allow.
        order.sort_by_key(|&var| !self.steers(var));
        for (position, &var) in order.iter().enumerate() {
            let extent = extent(self, var);
            self.assign(&mut values, var, extent, &order[position + 1..].iter().copied().collect());
        }
        self.derive(&mut values);
        self.is_usable(&values).then_some(values)
    }

    fn is_usable(&self, values: &Values) -> bool {
        let is_sane = |extent: &Index| values.of(extent).abs() <= MAX_WORK;
        (MIN_WORK as f64..=MAX_WORK as f64).contains(&values.roughly(&self.work))
            && self.extents.iter().all(is_sane)
            && self.assumptions.iter().all(|cond| values.holds(cond))
    }

    fn steers(&self, var: Var) -> bool {
        self.extents.iter().any(|extent| extent.any_var(&mut |own| self.follows(own, &|source| source == var)))
    }

    /// Whether a parameter passes a test, or is computed from one that does.
    fn follows(&self, var: Var, test: &dyn Fn(Var) -> bool) -> bool {
        let formula = self.derived.iter().find(|derived| derived.0 == var);
        test(var) || formula.is_some_and(|derived| derived.1.any_var(&mut |own| self.follows(own, test)))
    }

    /// Sets a parameter so that one of its extents has this value, or as near to that as the assumptions allow.
    fn assign(&mut self, values: &mut Values, var: Var, extent: i64, pending: &BTreeSet<Var>) {
        let [luck, choice] = [self.below(4), self.below(1 << 16)];
        let is_ready = |vars: BTreeSet<Var>| {
            vars.iter().any(|&own| self.follows(own, &|source| source == var))
                && !vars.iter().any(|&own| self.follows(own, &|source| pending.contains(&source)))
        };
        let mut solutions = |indices: &[Index], target: i64| -> Vec<i64> {
            indices
                .iter()
                .filter(|index| is_ready(index.vars()))
                .filter_map(|index| self.solve(values, var, index, target))
                .collect()
        };
        let is_extent = |index: &Index| self.extents.contains(index);
        let is_switch = !self.extents.iter().any(|own| own.uses(var) && *own != var.into()) && is_extent(&var.into());
        let mut wanted = if is_switch && luck == 0 && extent < 8 {
            solutions(&self.tests, 0)
        } else {
            solutions(&self.extents, extent)
        };
        wanted.retain(|&value| value >= 0 || is_switch);
        let wanted = match wanted.get(choice % wanted.len().max(1)) {
            _ if self.flags.contains(&var) => -(luck as i64 % 2),
            Some(&value) => value,
            None if self.steers(var) && luck > 0 => extent,
            None => 1,
        };
        let ready = Vec::from_iter(self.assumptions.iter().filter(|cond| is_ready(cond.vars())));
        let fits = |values: &mut Values, value: i64| {
            values.set(var, value);
            self.derive(values);
            ready.iter().all(|cond| values.holds(cond))
        };
        if !fits(values, wanted) {
            let limits =
                ready.iter().flat_map(|cond| indices(cond)).filter_map(|index| self.solve(values, var, &index, 0));
            let mut candidates = Vec::from_iter(limits.flat_map(|limit| [limit - 1, limit, limit + 1]));
            candidates.sort_by_key(|&value| (value <= 0, value.abs_diff(wanted)));
            _ = candidates.into_iter().any(|value| fits(values, value));
        }
    }

    /// The value of `var` at which an index has about this value, if it grows evenly with large values of `var`.
    fn solve(&self, values: &mut Values, var: Var, index: &Index, target: i64) -> Option<i64> {
        const FAR: i64 = 1 << 24;
        const STEP: i64 = 5040;
        let [near, far] = [FAR, FAR + STEP].map(|value| {
            values.set(var, value);
            self.derive(values);
            values.of(index) as f64
        });
        let solution = FAR as f64 + (target as f64 - near) * STEP as f64 / (far - near);
        (solution.abs() < MAX_WORK as f64).then(|| solution.round() as i64)
    }

    fn derive(&self, values: &mut Values) {
        self.derived.iter().for_each(|(var, index)| values.set(*var, values.of(index)));
    }

    /// From a fixed seed, so that a region always gets the same code.
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit.max(1)
    }
}
