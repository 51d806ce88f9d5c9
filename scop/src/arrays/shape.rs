//! Recovers an array's dimensions from the strides of its accesses.

use crate::iterations::assumptions::Assumptions;
use crate::iterations::parameters::Parameters;
use crate::normalize::Forms;
use crate::reason::Result;
use polyopt_isl::Set;
use polyopt_model::{Atom, Cond, Index, Var, gcd};
use std::collections::BTreeMap;

/// A constant stride of fewer elements makes no row; below the second figure, only if a type says so.
const SHORTEST_ROW: i64 = 8;
const SHORTEST_UNDECLARED_ROW: i64 = 64;

/// One access, by its offset in bytes from the array's base pointer.
pub struct Touch {
    pub offset: Index,
    pub bytes: i64,
    pub domain: Set,
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub origin: Index,
    /// Outermost first. The last is a constant, `unit`.
    pub strides: Vec<Index>,
    pub unit: i64,
    /// Of the subscripts that pick a row from a table. These come before the others.
    pub pitches: Vec<Var>,
}

impl Shape {
    /// The shape with the most dimensions whose rows the accesses can stay inside, which is then assumed. Failing that,
    /// rows that overlap will do if `may_overlap`, and then nothing meets the assumptions.
    pub fn find(
        touches: &[Touch],
        declared_rows: &[i64],
        pitches: Vec<Var>,
        may_overlap: bool,
        forms: Forms,
        parameters: &mut Parameters,
        assumptions: &mut Assumptions,
    ) -> Result<Option<Shape>> {
        let in_row = |touch: &Touch| Touch {
            offset: split_rows(&touch.offset, &pitches).1,
            domain: touch.domain.clone(),
            ..*touch
        };
        let touches = &Vec::from_iter(touches.iter().map(in_row));
        let origin = common_offset(touches);
        let offsets: Vec<Index> = touches.iter().map(|touch| &touch.offset - &origin).collect();
        let unit =
            touches.iter().zip(&offsets).fold(0, |unit, (touch, offset)| gcd(gcd(unit, touch.bytes), offset.content()));
        let (variable, constant) = (variable_strides(&offsets), constant_strides(&offsets, unit, declared_rows));
        let variable = match &variable[..] {
            [step] if forms == Forms::All && starts_on_a_diagonal(touches, &offsets, step, unit)? => vec![step - unit],
            _ => variable,
        };
        for kept in (0..=constant.len()).rev() {
            let rows = constant[..kept].iter().map(|&stride| Index::from(stride));
            let strides = variable.iter().cloned().chain(rows).chain([unit.into()]).collect();
            let mut shape = Shape { origin: origin.clone(), strides, unit, pitches: Vec::new() };
            if let Some(needed) = shape.fit(touches, forms, parameters)? {
                assumptions.absorb(parameters, needed)?;
                return Ok(Some(Shape { pitches, ..shape }));
            }
            if !variable.is_empty() && constant.iter().any(|&row| row >= SHORTEST_UNDECLARED_ROW * unit) {
                break;
            }
        }
        if may_overlap {
            assumptions.forbid(parameters, &Set::all())?;
        }
        Ok(may_overlap.then(|| Shape { origin, strides: [variable, vec![unit.into()]].concat(), unit, pitches }))
    }

    /// What keeps the accesses inside the rows, unless that leaves no room for the loops to run.
    fn fit(&mut self, touches: &[Touch], forms: Forms, parameters: &mut Parameters) -> Result<Option<Assumptions>> {
        let mut all = Vec::new();
        for touch in touches {
            let Some(subscripts) = self.subscripts(&touch.offset, &touch.domain, parameters)? else { return Ok(None) };
            all.push(subscripts);
        }
        let mut needed = Assumptions::default();
        let last = self.strides.len() - 1;
        if last == 0 {
            return Ok(Some(needed));
        }
        // Two accesses that each have a row length of their own are two views, not two dimensions.
        for dimension in 1..last {
            let uses = |both: usize| {
                all.iter().any(|subscripts| subscripts[dimension - both..=dimension].iter().all(Index::uses_counters))
            };
            if !self.size(dimension, parameters).1 && uses(0) && !uses(1) {
                return Ok(None);
            }
        }
        // A pointer into the middle of a buffer starts its rows anywhere.
        let mut least = Some(i64::MAX);
        let is_moved = forms == Forms::All && self.origin.terms().any(|(_, factors)| factors.len() == 1);
        for (touch, subscripts) in touches.iter().zip(&all) {
            let here = if is_moved || subscripts[last].constant_term() > SHORTEST_ROW {
                touch.domain.max(&-subscripts[last].clone())?
            } else {
                None
            };
            least = least.zip(here).map(|(least, here)| least.min(-here));
        }
        let row = self.size(last, parameters).0;
        let mut ends_in_time = forms == Forms::All && !is_moved && least > Some(0);
        for (touch, subscripts) in touches.iter().zip(&all) {
            ends_in_time = ends_in_time && stays_below_a_size(&subscripts[last], &touch.domain, &row)?;
        }
        if let Some(least) = least.filter(|&least| least > 0 && !ends_in_time) {
            self.origin = &self.origin + least * self.unit;
            all.iter_mut().for_each(|subscripts| subscripts[last] = &subscripts[last] - least);
        }
        for (touch, subscripts) in touches.iter().zip(&all) {
            let inside = self.inside_rows(subscripts, touch.bytes, parameters);
            needed.require(parameters, &touch.domain, &inside)?;
        }
        for touch in touches {
            let mut roomy = touch.domain.clone();
            for counter in touch.offset.vars().into_iter().filter(|var| matches!(var, Var::Counter(_))) {
                let third_iteration = Index::from(counter).is_ge(2);
                if roomy.admits(&third_iteration)? {
                    roomy = roomy.given(&third_iteration);
                }
            }
            if touch.offset.uses_counters() && !roomy.is_empty()? && !needed.allow_some(&roomy)? {
                return Ok(None);
            }
        }
        Ok(Some(needed))
    }

    /// `None` if a subscript is not affine.
    pub fn subscripts(&self, offset: &Index, domain: &Set, parameters: &mut Parameters) -> Result<Option<Vec<Index>>> {
        let (rows, rest) = split_rows(offset, &self.pitches);
        let mut rest = rest - &self.origin;
        let mut subscripts = Vec::new();
        for stride in &self.strides {
            let quotient = quotient(&rest, stride);
            rest = rest - &quotient * stride;
            subscripts.push(parameters.linearize(&quotient));
        }
        if !rest.is_zero() || !subscripts.iter().all(Index::is_affine) {
            return Ok(None);
        }
        // `a[i][n - 1]` first comes out as `a[i + 1][-1]`.
        for dimension in (1..subscripts.len()).rev() {
            let (size, exact) = self.size(dimension, parameters);
            if !exact {
                continue;
            }
            let negative = domain.given(&subscripts[dimension].is_lt(0));
            if !negative.is_empty()? && domain.without_counters().is_subset(&negative.without_counters())? {
                subscripts[dimension] = &subscripts[dimension] + size;
                subscripts[dimension - 1] = &subscripts[dimension - 1] - 1;
            }
        }
        Ok(rows.iter().all(Index::is_affine).then(|| [rows, subscripts].concat()))
    }

    /// How many steps of an inner dimension fit into one step of the next outer, and whether they fill it.
    fn size(&self, dimension: usize, parameters: &mut Parameters) -> (Index, bool) {
        let (outer, inner) = (&self.strides[dimension - 1], &self.strides[dimension]);
        let size = quotient(outer, inner);
        let exact = &size * inner == *outer;
        (parameters.linearize(&if exact { size } else { outer.floor_div(inner.at_least(1)) }), exact)
    }

    pub fn inside_rows(&self, subscripts: &[Index], bytes: i64, parameters: &mut Parameters) -> Cond {
        let subscripts = &subscripts[self.pitches.len()..];
        Cond::all((1..subscripts.len()).map(|dimension| {
            let span = if dimension + 1 == subscripts.len() { bytes / self.unit } else { 1 };
            subscripts[dimension].within(0, self.size(dimension, parameters).0 - span)
        }))
    }
}

/// Whether a subscript ends with its row or at a bound of its loops. It is then the source's, wherever it starts.
fn stays_below_a_size(subscript: &Index, domain: &Set, row: &Index) -> Result<bool> {
    let bounds = domain.vars().into_iter().filter(|var| matches!(var, Var::Param(_))).map(Index::from);
    for size in bounds.chain([row.clone()]).filter(Index::is_affine) {
        if !domain.admits(&subscript.is_ge(size))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The subscripts that pick a row from a table, and the offset in that row.
fn split_rows(offset: &Index, pitches: &[Var]) -> (Vec<Index>, Index) {
    let rows = pitches.iter().map(|&pitch| offset.split_at(pitch).0).collect();
    (rows, pitches.iter().fold(offset.clone(), |rest, &pitch| rest.split_at(pitch).1))
}

/// The terms that all offsets share and no loop bound mentions, such as a pointer's distance into a pool.
fn common_offset(touches: &[Touch]) -> Index {
    let bounds: Vec<Var> = touches.iter().flat_map(|touch| touch.domain.vars()).collect();
    let is_foreign = |atom: &Atom| !atom.uses_counters() && !atom.any_var(&mut |var| bounds.contains(&var));
    touches[0].offset.filter(|factors| {
        let alone = |offset: &Index| offset.filter(|other| other == factors);
        factors.iter().any(is_foreign)
            && !factors.iter().any(Atom::uses_counters)
            && touches.iter().all(|touch| alone(&touch.offset) == alone(&touches[0].offset))
    })
}

/// What each factor that depends on counters is multiplied by.
fn multipliers(offset: &Index) -> BTreeMap<Vec<Atom>, Index> {
    let mut found: BTreeMap<Vec<Atom>, Index> = BTreeMap::new();
    for (coefficient, factors) in offset.terms() {
        let (varying, fixed): (Vec<Atom>, Vec<Atom>) = factors.iter().cloned().partition(Atom::uses_counters);
        if !varying.is_empty() {
            let multiplier = found.entry(varying).or_default();
            *multiplier = &*multiplier + Index::term(coefficient, &fixed);
        }
    }
    found
}

fn leading_term(index: &Index) -> (i64, Vec<Atom>) {
    index.terms().max_by_key(|&(_, factors)| (factors.len(), factors)).map_or((1, Vec::new()), |(c, f)| (c, f.to_vec()))
}

/// The strides that are functions of parameters, outermost first.
fn variable_strides(offsets: &[Index]) -> Vec<Index> {
    let mut classes: BTreeMap<Vec<Atom>, Vec<(Vec<Atom>, Index)>> = BTreeMap::new();
    for (varying, multiplier) in offsets.iter().flat_map(multipliers).filter(|(_, m)| m.as_constant().is_none()) {
        let (coefficient, factors) = leading_term(&multiplier);
        classes.entry(factors).or_default().push((varying, multiplier * coefficient.signum()));
    }
    let mut strides = Vec::new();
    for (factors, members) in classes {
        // A diagonal steps by a row and an element, so the member with the fewest terms is the row.
        let Some((outermost, row)) =
            members.iter().min_by_key(|(varying, m)| (m.terms().count(), leading_term(m).0, varying))
        else {
            continue;
        };
        let in_class = |offset: &Index| {
            offset.filter(|term| without(term, &factors).is_some() && term.iter().any(Atom::uses_counters)).content()
        };
        let fixed_steps = |offset: &Index| offset.filter(|term| term == factors).content();
        let scale = offsets.iter().fold(0, |scale, offset| gcd(gcd(scale, in_class(offset)), fixed_steps(offset)));
        let stride = (row * scale).exact_div(leading_term(row).0).unwrap_or(row.clone());
        strides.push((std::cmp::Reverse(factors.len()), outermost.clone(), stride));
    }
    strides.sort();
    strides.into_iter().map(|(_, _, stride)| stride).collect()
}

/// Whether a step is a row and an element, as where each row is walked from the diagonal on. Counted from the rows'
/// true starts, the accesses then reach no further.
fn starts_on_a_diagonal(touches: &[Touch], offsets: &[Index], step: &Index, unit: i64) -> Result<bool> {
    let value = Var::Later(0);
    for (touch, offset) in touches.iter().zip(offsets) {
        let row = quotient(offset, step);
        let column = offset - &row * step;
        let reach = |column: Index| touch.domain.given(&column.is_ge(value)).without_counters();
        let is_plain = step.constant_term() > 0 && row.is_affine() && column.is_affine();
        if !is_plain || !row.uses_counters() || !reach(&column + row * unit).is_subset(&reach(column))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The constant strides that look like rows, outermost first.
fn constant_strides(offsets: &[Index], unit: i64, declared_rows: &[i64]) -> Vec<i64> {
    let steps = offsets.iter().flat_map(multipliers).filter_map(|(_, multiplier)| multiplier.as_constant());
    let steps: Vec<i64> = steps.map(i64::saturating_abs).filter(|&step| step < 1 << 48).collect();
    let is_near_multiple = |step: i64, row: i64| (1..=16).any(|times| (step - times * row).abs() <= 2 * unit);
    let divides_a_step = |&row: &i64| {
        (1..1 << 48).contains(&row)
            && (steps.iter().any(|&step| is_near_multiple(step, row))
                || offsets.iter().any(|offset| offset.constant_term() >= row))
    };
    let mut candidates: Vec<i64> = declared_rows.iter().copied().filter(divides_a_step).collect();
    candidates.extend(steps.iter().filter(|&&step| step >= SHORTEST_UNDECLARED_ROW * unit));
    let (mut strides, mut inner) = (Vec::new(), unit);
    loop {
        let possible =
            candidates.iter().copied().filter(|&row| row >= inner.saturating_mul(SHORTEST_ROW) && row % unit == 0);
        let Some(least) = possible.clone().min() else { break };
        // Rows, diagonals and anti-diagonals have nearly the same stride.
        let fit = |row: &i64| (declared_rows.contains(row), steps.iter().filter(|&step| step % row == 0).count(), -row);
        inner = possible.filter(|&row| row - least <= 4 * inner).max_by_key(fit).unwrap_or(least);
        strides.insert(0, inner);
    }
    strides
}

fn without(factors: &[Atom], removed: &[Atom]) -> Option<Vec<Atom>> {
    let mut rest = factors.to_vec();
    for factor in removed {
        rest.remove(rest.iter().position(|other| other == factor)?);
    }
    Some(rest)
}

/// The multiple of `stride` that leaves the smallest remainder.
pub fn quotient(index: &Index, stride: &Index) -> Index {
    let (divisor, leading) = leading_term(stride);
    let part = |(coefficient, factors): (i64, &[Atom])| {
        let nearest = (2 * i128::from(coefficient) + i128::from(divisor)).div_euclid(2 * i128::from(divisor.abs()))
            * i128::from(divisor.signum());
        let nearest = if coefficient.checked_rem(divisor) == Some(0) { coefficient / divisor } else { nearest as i64 };
        without(factors, &leading).map(|rest| Index::term(nearest, &rest))
    };
    index.terms().filter_map(part).sum()
}
