//! Learns a cheap test that lets in the sizes at which new code wins, and none at which it may lose.

use super::timings::{CLEAR_GAIN, LEAST_GAIN};
use super::values::Values;

use polyopt_model::{Cond, Index};

/// The test is one of a few rules, each of a few comparisons.
const MAX_RULES: usize = 3;
const MAX_COMPARISONS: usize = 8;
/// Extents up to which the areas of all pairs may be compared.
const MAX_PAIRED_EXTENTS: usize = 5;
/// A further rule must let in this share of what there is to win.
const MIN_SHARE: f64 = 0.04;

/// The expected gain at one size.
pub struct Sample {
    pub values: Values,
    pub gain: f64,
    /// How much it counts, against an odd shape's 1.
    pub weight: f64,
}

impl Sample {
    fn worth(&self) -> f64 {
        if self.gain < CLEAR_GAIN { 0.0 } else { self.weight * self.gain.ln().min(1.5) }
    }

    pub fn loses(&self) -> bool {
        self.gain < LEAST_GAIN
    }
}

/// What a rule may compare with a constant, cheapest first.
pub fn measures(extents: &[Index], work: &Index) -> Vec<Index> {
    let mut measures = extents.to_vec();
    if extents.len() > 1 {
        let pairs = (0..extents.len()).flat_map(|a| (0..a).map(move |b| [extents[b].clone(), extents[a].clone()]));
        measures.extend(pairs.filter(|_| extents.len() <= MAX_PAIRED_EXTENTS).map(|[a, b]| a * b));
        measures.push(work.clone());
    }
    measures
}

/// `sign × measure ≥ bound`
#[derive(Clone, Copy)]
struct Comparison {
    measure: usize,
    sign: i64,
    bound: i64,
}

struct Point<'a> {
    measures: Vec<i64>,
    sample: &'a Sample,
}

impl Comparison {
    fn holds(&self, point: &Point) -> bool {
        self.sign * point.measures[self.measure] >= self.bound
    }
}

/// `Cond::FALSE` if no winner can be told from the losers.
pub fn learn(measures: &[Index], samples: &[Sample]) -> Cond {
    let measured = |sample: &Sample| measures.iter().map(|measure| sample.values.of(measure)).collect();
    let points: Vec<Point> = samples.iter().map(|sample| Point { measures: measured(sample), sample }).collect();
    let losers = Vec::from_iter(points.iter().filter(|point| point.sample.loses()));
    let mut winners = Vec::from_iter(points.iter().filter(|point| point.sample.worth() > 0.0));
    let (total, mut rules) = (worth(&winners), Vec::new());
    while rules.len() < MAX_RULES
        && let Some(rule) = rule(measures.len(), winners.clone(), losers.clone())
    {
        let (taken, left): (Vec<&Point>, Vec<&Point>) =
            winners.iter().partition(|point| rule.iter().all(|own| own.holds(point)));
        if worth(&taken) < MIN_SHARE * total {
            break;
        }
        rules.push(Cond::all(rule.iter().map(|own| (&measures[own.measure] * own.sign).is_ge(own.bound))));
        winners = left;
    }
    Cond::any(rules)
}

fn worth(points: &[&Point]) -> f64 {
    points.iter().map(|point| point.sample.worth()).sum()
}

/// Adds the comparison that keeps out most losers for the winners that it costs, until no loser is left.
fn rule(measures: usize, mut winners: Vec<&Point>, all_losers: Vec<&Point>) -> Option<Vec<Comparison>> {
    let (mut rule, mut losers) = (Vec::<Comparison>::new(), all_losers.clone());
    while !losers.is_empty() {
        let candidates =
            (0..measures).flat_map(|measure| [1, -1].map(|sign| best_bound(measure, sign, &winners, &losers)));
        let (_, best) = candidates.flatten().max_by(|a, b| a.0.total_cmp(&b.0))?;
        winners.retain(|point| best.holds(point));
        losers.retain(|point| best.holds(point));
        rule.retain(|own| (own.measure, own.sign) != (best.measure, best.sign));
        rule.push(best);
    }
    for position in (0..rule.len()).rev() {
        let others = || rule.iter().enumerate().filter(|other| other.0 != position);
        if all_losers.iter().all(|point| others().any(|other| !other.1.holds(point))) {
            rule.remove(position);
        }
    }
    rule.sort_by_key(|own| own.measure);
    (!winners.is_empty() && rule.len() <= MAX_COMPARISONS).then_some(rule)
}

/// A bound lies at a winner, since nothing is known of the sizes between it and the next loser.
fn best_bound(measure: usize, sign: i64, winners: &[&Point], losers: &[&Point]) -> Option<(f64, Comparison)> {
    let mut order = Vec::from_iter(
        winners.iter().chain(losers).map(|point| (sign * point.measures[measure], point.sample.worth())),
    );
    order.sort_by_key(|point| point.0);
    let (total, mut lost, mut kept_out, mut best) = (worth(winners), 0.0, 0.0, None::<(f64, Comparison)>);
    // Lower bounds on single extents hold best beyond the samples.
    let handicap = (1.0 + 0.02 * measure as f64) * if sign < 0 { 1.5 } else { 1.0 };
    for alike in order.chunk_by(|a, b| a.0 == b.0) {
        let merit = kept_out / (lost / total + 0.02) / handicap;
        if alike.iter().any(|point| point.1 > 0.0) && merit > best.map_or(0.0, |best| best.0) {
            best = Some((merit, Comparison { measure, sign, bound: alike[0].0 }));
        }
        lost += alike.iter().map(|point| point.1).sum::<f64>();
        kept_out += alike.iter().filter(|point| point.1 == 0.0).count() as f64;
    }
    best
}
