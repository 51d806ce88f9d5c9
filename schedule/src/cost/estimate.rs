//! The time of a profile at given sizes. Long loops are judged by a few of their iterations.

use super::profile::{Profile, Repeated, Straight};
use super::timings::*;
use super::traffic::{self, Footprint, Levels, Traffic};
use super::values::{MAX_DEPTH, Values};
use polyopt_model::Machine;

/// About how many ways through a nest are followed.
const PATHS: f64 = 12.0;
/// Iterations up to which the last one, which often differs, is looked at by itself.
const FEW_TRIPS: i64 = 16;

/// In cycles.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    /// With all data at hand.
    pub operations: f64,
    /// Of fetching lines.
    pub memory: f64,
    /// Of the guard and of new buffers.
    pub preparation: f64,
    /// Of statements and copies, as far as the iterations that were looked at tell.
    pub instances: f64,
}

impl Estimate {
    /// Operations and memory overlap in part.
    pub fn cycles(&self) -> f64 {
        self.operations.hypot(self.memory) + self.preparation
    }
}

#[derive(Clone, Copy, Default)]
struct Usage {
    cycles: f64,
    /// If the loop around it is vectorised.
    vector_cycles: f64,
    instances: f64,
    traffic: Traffic,
}

impl Usage {
    fn add(&mut self, other: Usage, times: f64) {
        self.cycles += times * other.cycles;
        self.vector_cycles += times * other.vector_cycles;
        self.instances += times * other.instances;
        self.traffic.add(other.traffic, times);
    }
}

struct Walk<'a> {
    values: &'a mut Values,
    capacities: Levels,
    /// Those of the parts that have been walked, innermost last.
    footprints: Vec<Footprint>,
    depth: usize,
    /// Spreads the iterations that are looked at, from 0 to 1.
    phase: f64,
}

/// For a call that follows another like it, so that what fits in a cache is there.
pub fn estimate(profile: &[Profile], values: &mut Values, machine: &Machine) -> Estimate {
    let capacities = traffic::capacities(machine);
    let mut walk = Walk { values, capacities, footprints: Vec::new(), depth: 0, phase: 0.5 };
    let mut usage = walk.sequence(profile, PATHS);
    usage.traffic.reuse(&[], traffic::room(&walk.footprints), capacities);
    Estimate { operations: usage.cycles, memory: usage.traffic.cycles(), preparation: 0.0, instances: usage.instances }
}

impl Walk<'_> {
    fn sequence(&mut self, parts: &[Profile], paths: f64) -> Usage {
        let (start, mut usage) = (self.footprints.len(), Usage::default());
        for part in parts {
            match part {
                Profile::Let(var, value) => {
                    self.values.set_slopes(*var, self.values.slopes(value));
                    self.values.set(*var, self.values.of(value));
                }
                Profile::Straight(straight) => {
                    let own = self.footprints.len();
                    self.footprints.extend(straight.streams.iter().map(|stream| Footprint::of(stream, self.values)));
                    let traffic = Traffic::once(&self.footprints[own..]);
                    let Straight { cycles, vector_cycles, instances, .. } = *straight;
                    usage.add(Usage { cycles, vector_cycles, instances, traffic }, 1.0);
                }
                Profile::If(cond, then, otherwise) => {
                    usage.add(self.sequence(if self.values.holds(cond) { then } else { otherwise }, paths), 1.0)
                }
                Profile::Sometimes(share, then, otherwise) => {
                    for (parts, share) in [(then, *share), (otherwise, 1.0 - share)] {
                        let own = self.sequence(parts, paths);
                        usage.add(own, share);
                        // Vectors run both sides.
                        usage.vector_cycles += (1.0 - share) * own.vector_cycles;
                    }
                }
                Profile::Loop(repeated) => usage.add(self.repeat(repeated, paths), 1.0),
            }
        }
        if parts.len() > 1 && self.footprints.len() > start + 1 {
            traffic::merge(&mut self.footprints, start);
            let own = &self.footprints[start..];
            usage.traffic.reuse(own, traffic::room(own), self.capacities);
        }
        usage
    }

    fn repeat(&mut self, repeated: &Repeated, paths: f64) -> Usage {
        let first = self.values.of(&repeated.first);
        let trips = self.values.of(&repeated.last).saturating_sub(first).div_euclid(repeated.step).saturating_add(1);
        if trips <= 0 {
            return Usage { cycles: ITERATION, ..Usage::default() };
        }
        let mut slopes = self.values.slopes(&repeated.first);
        slopes[self.depth.min(MAX_DEPTH - 1)] += repeated.step as f32;
        self.values.set_slopes(repeated.var, slopes);

        // The iteration with the largest footprint stands for all.
        let (start, mut all, mut between) = (self.footprints.len(), Usage::default(), Levels::default());
        self.depth += 1;
        let cases = if repeated.enumerates && trips <= FEW_TRIPS { trips } else { 0 };
        let samples = if cases == 0 { self.samples(repeated, trips, paths) } else { [None; 2] };
        for (iteration, count, paths) in (0..cases).map(|case| (case, 1.0, paths)).chain(samples.into_iter().flatten())
        {
            let own = self.footprints.len();
            self.values.set(repeated.var, first + iteration * repeated.step);
            all.add(self.sequence(&repeated.body, paths), count);
            let room = traffic::room(&self.footprints[own..]);
            if room > between {
                between = room;
                self.footprints.drain(start..own);
            } else {
                self.footprints.truncate(own);
            }
        }
        self.depth -= 1;
        self.footprints[start..].iter_mut().for_each(|footprint| footprint.sweep(self.depth, trips as f64));
        traffic::merge(&mut self.footprints, start);
        all.traffic.reuse(&self.footprints[start..], between, self.capacities);
        Usage { cycles: self.cycles(repeated, first, trips, &all).max(repeated.carried.between_runs), ..all }
    }

    /// Iterations to look at, each with how many it stands for and with the ways to follow inside it.
    fn samples(&mut self, repeated: &Repeated, trips: i64, paths: f64) -> [Option<(i64, f64, f64)>; 2] {
        let count = trips as f64;
        let at = |share: f64| ((count * share) as i64).min(trips - 1);
        if !repeated.steers || trips == 1 {
            return [Some((at(0.45), count, paths)), None];
        }
        self.phase = (self.phase + 0.618_034).fract();
        match paths {
            ..2.0 => [Some((at(self.phase), count, paths)), None],
            _ if trips <= FEW_TRIPS => {
                let for_last = (paths / count).max(1.0);
                [Some(((trips - 1) / 2, count - 1.0, paths - for_last)), Some((trips - 1, 1.0, for_last))]
            }
            // Gauss's two points, which sum a cubic exactly, a little apart from those of other loops.
            _ => [0.2, 0.78].map(|share| Some((at(share + self.phase / 50.0), count / 2.0, paths / 2.0))),
        }
    }

    /// Of a whole loop, given what its iterations take together.
    fn cycles(&mut self, repeated: &Repeated, first: i64, trips: i64, all: &Usage) -> f64 {
        let count = trips as f64;
        let alone = all.cycles / count + repeated.overhead;
        let overlap = (1.0 + LOOK_AHEAD / (count * alone)).min(repeated.carried.overlap).max(1.0);
        let each = alone.max(repeated.carried.latency / overlap);
        let ends = |iterations: f64| LOOP_ENTRY + if iterations > PREDICTED_ITERATIONS { MISPREDICTION } else { 0.0 };
        let scalar = each * count + ends(count / INTERLEAVING);
        if repeated.lanes == 1 || trips < 4 || self.rivals_meet(repeated, first, trips) {
            return scalar;
        }
        // Whole vectors, then narrower ones, then scalars.
        let (lanes, narrow) = (repeated.lanes as f64, (repeated.lanes as f64 / 2.0).clamp(2.0, 8.0));
        let vector =
            (all.vector_cycles / count * lanes + repeated.overhead).max(repeated.carried.latency / INTERLEAVING);
        let vectors = (count / lanes).floor() + (count % lanes / narrow).floor().min(2.0);
        let stalls =
            if repeated.carried.updates_a_row { ROW_UPDATE + vectors.min(STALLED_VECTORS) * SPLIT_STORE } else { 0.0 };
        scalar.min(vectors * vector + count % narrow * each + ends(vectors / INTERLEAVING) + VECTOR_LOOP_ENTRY + stalls)
    }

    fn rivals_meet(&mut self, repeated: &Repeated, first: i64, trips: i64) -> bool {
        repeated.carried.rivals.iter().any(|offsets| {
            let [[a, b], [c, d]] = offsets.each_ref().map(|offset| {
                [first, first + (trips - 1) * repeated.step].map(|end| {
                    self.values.set(repeated.var, end);
                    self.values.of(offset)
                })
            });
            a.min(b) <= c.max(d) && c.min(d) <= a.max(b)
        })
    }
}
