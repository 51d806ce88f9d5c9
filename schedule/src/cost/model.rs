//! Sets new loops against the original ones, at many sizes.

use super::condition::{Sample, learn, measures};
use super::device::{FAST_DOUBLES, HOST_CLOCK, HOST_CORES, HOST_CORES_FED, SLOW_DOUBLES, START_UP};
use super::estimate::{Estimate, estimate};
use super::profile::{Profile, Profiler};
use super::sizes::Sizes;
use super::source::source_loops;
use super::timings::*;
use super::values::Values;
use polyopt_isl::Result;
use polyopt_model::{Buffer, Check, Cond, Index, Machine, Node, Scop, Transfers, Var};
use std::collections::BTreeSet;

/// Shapes that are priced for each extent beyond the first, up to a limit, and the draws that may go into one.
const SHAPES_PER_EXTENT: usize = 40;
const MAX_SHAPES: usize = 120;
const DRAWS: usize = 8;
/// How often a condition is tested on new shapes that it lets in.
const ROUNDS: usize = 3;
/// Square shapes are the usual ones.
const SQUARE_WEIGHT: f64 = 6.0;

/// The original loops of a region, ready to be priced.
pub struct CostModel<'a> {
    machine: &'a Machine,
    original: Priced,
    sizes: Sizes,

    work: Index,
    /// The bytes of each array that the guard probes.
    probed: Vec<Index>,
    /// The share of the original's statement instances that new loops have too.
    pub kept_share: f64,
}

/// Loops as they run if all conditions on data hold, and if none does where they have any.
struct Priced {
    profiles: Vec<Vec<Profile>>,
    /// The bytes of its buffers.
    buffers: Vec<Index>,
    has_invariant_conditions: bool,
    /// It branches on data.
    skips: bool,
    may_hand_over: bool,
}

/// How new loops compare.
pub struct Verdict {
    /// Where they win on one thread.
    pub wins: Cond,
    /// About the fewest statement instances with which they do.
    pub least_work: i64,
    /// Some large, square size is left to the original.
    pub leaves_large_sizes: bool,
    /// The statement instances that take as long as a thread needs to pay.
    pub work_per_thread: i64,
    /// The same for the original's loops.
    pub original_work_per_thread: i64,
    /// The statement instances that repay a first call.
    pub first_work: i64,
    /// The original is the faster only because conditions on data may let it skip work.
    pub loses_by_skipping: bool,
    /// The original tests some condition outside a loop, and its loops as lowered would test it inside.
    pub skips_loops: bool,
    /// At square sizes, from small to large.
    pub examples: Vec<Example>,
}

/// How a GPU version compares with the best that the CPU has.
pub struct DeviceVerdict {
    pub wins: Cond,
    pub wins_with_slow_doubles: Cond,
    /// The statement instances that take the CPU as long as the driver takes to start.
    pub first_work: i64,
}

/// The original and the new loops at one size.
pub struct Example {
    /// The integer parameters that matter.
    pub sizes: Vec<(Var, i64)>,
    /// Of the longest loop.
    pub iterations: i64,
    pub values: Values,
    pub estimates: [Estimate; 2],
    pub is_taken: bool,
}

impl Priced {
    fn new(loops: &Node, buffers: &[Buffer], machine: &Machine, is_source: bool) -> Priced {
        let mut profiler = Profiler::new(machine, buffers, is_source, true);
        let mut profiles = vec![profiler.profile(loops)];
        profiles.extend(
            profiler.has_data_conditions.then(|| Profiler::new(machine, buffers, is_source, false).profile(loops)),
        );
        let bytes =
            |buffer: usize| if let Buffer::Heap { bytes, .. } = &buffers[buffer] { Some(bytes.clone()) } else { None };
        let buffers = loops.buffers().into_iter().filter_map(bytes).collect();
        let skips = loops.any(|node| matches!(node, Node::When(when) if !matches!(when.otherwise, Node::Abandon)));
        let may_hand_over = loops.any(|node| matches!(node, Node::Abandon));
        Priced { profiles, buffers, skips, may_hand_over, has_invariant_conditions: profiler.has_invariant_conditions }
    }

    fn bytes(&self, values: &Values) -> f64 {
        self.buffers.iter().map(|bytes| values.of(bytes).max(0) as f64).sum()
    }

    fn estimate(&self, case: usize, values: &mut Values, machine: &Machine) -> Estimate {
        let bytes = self.bytes(values);
        let preparation = if bytes > KEPT_BYTES { bytes * PAGE_FAULTS } else { 0.0 };
        Estimate { preparation, ..estimate(&self.profiles[case.min(self.profiles.len() - 1)], values, machine) }
    }
}

impl<'a> CostModel<'a> {
    /// `buffers` begins with one for each array. `work` is about the number of statement instances.
    pub fn new(
        scop: &Scop,
        buffers: &[Buffer],
        work: &Index,
        guard: &[Check],
        facts: &[(Cond, String)],
        machine: &'a Machine,
    ) -> Result<Self> {
        let (loops, probed) = (
            source_loops(scop)?,
            guard.iter().flat_map(|check| &check.probe).map(|[first, end]| end - first).collect(),
        );
        let sizes = Sizes::new(scop, &loops, work.clone(), facts.iter().map(|fact| fact.0.clone()))?;
        Ok(CostModel {
            machine,
            original: Priced::new(&loops, buffers, machine, true),
            sizes,
            work: work.clone(),
            probed,
            kept_share: 1.0,
        })
    }

    /// Sizes that are `taken` by an earlier version do not count.
    pub fn compare(&mut self, loops: &Node, buffers: &[Buffer], taken: &Cond) -> Verdict {
        let new = Priced::new(loops, buffers, self.machine, false);
        let squares = self.sizes.squares();
        let examples = Vec::from_iter(squares.into_iter().map(|mut values| {
            let both = self.both(&new, 0, &mut values);
            (values, both)
        }));
        let mut samples =
            Vec::from_iter(examples.iter().map(|example| self.sample(&new, example.0.clone(), SQUARE_WEIGHT)));
        let measures = measures(&self.sizes.extents, &self.work);
        let key = |values: &Values| Vec::from_iter(measures.iter().map(|measure| values.of(measure)));
        let mut seen = BTreeSet::from_iter(samples.iter().map(|sample| key(&sample.values)));

        let shapes = (SHAPES_PER_EXTENT * self.sizes.extents.len().saturating_sub(1)).clamp(DRAWS, MAX_SHAPES);
        let drawn =
            (0..shapes * DRAWS).filter_map(|_| self.sizes.any_shape()).filter(|values| seen.insert(key(values)));
        let mut drawn = Vec::from_iter(drawn.take(shapes));
        drawn.extend(self.sizes.thin_shapes());
        samples.retain(|sample| !sample.values.holds(taken));
        samples.extend(
            drawn.into_iter().filter(|values| !values.holds(taken)).map(|values| self.sample(&new, values, 1.0)),
        );
        let mut wins = learn(&measures, &samples);
        for _ in 0..ROUNDS {
            // Losers hide beside the narrowest winners.
            let mut inside = Vec::from_iter(samples.iter().filter(|sample| sample.values.holds(&wins)));
            inside.sort_by(|a, b| a.gain.total_cmp(&b.gain));
            let neighbours =
                inside.iter().cycle().take(shapes * DRAWS).filter_map(|sample| self.sizes.near(&sample.values));
            let drawn = Vec::from_iter(
                neighbours
                    .filter(|values| values.holds(&wins) && !values.holds(taken) && seen.insert(key(values)))
                    .take(shapes / 3),
            );
            let known = samples.len();
            samples.extend(drawn.into_iter().map(|values| self.sample(&new, values, 1.0)));
            if !samples[known..].iter().any(Sample::loses) {
                break;
            }
            wins = learn(&measures, &samples);
        }
        let large = examples.iter().filter(|example| example.1[0].cycles() >= 2.0 * THREAD_SHARE);
        let shown = BTreeSet::from_iter(self.sizes.extents.iter().flat_map(Index::vars));
        let example = |(values, estimates): &(Values, [Estimate; 2])| Example {
            sizes: shown.iter().map(|&var| (var, values.of(&var.into()))).collect(),
            iterations: self.sizes.extents.iter().map(|extent| values.of(extent)).max().unwrap_or(0),
            values: values.clone(),
            estimates: *estimates,
            is_taken: values.holds(&wins),
        };
        let work_for = |side: usize, cycles: f64| {
            let example = examples.iter().find(|example| example.1[side].cycles() >= cycles).or(examples.last());
            example
                .map_or(MIN_WORK, |(values, both)| {
                    (values.of(&self.work) as f64 * cycles / both[side].cycles().max(1.0)) as i64
                })
                .max(1)
        };
        Verdict {
            leaves_large_sizes: large.clone().any(|example| !example.0.holds(&wins)),
            loses_by_skipping: self.original.profiles.len() > 1
                && !new.skips
                && !large.clone().any(|example| example.0.holds(&wins))
                && large.clone().any(|(_, [old, new])| old.cycles() > CLEAR_GAIN * new.cycles()),
            skips_loops: self.original.has_invariant_conditions,
            least_work: samples
                .iter()
                .filter(|sample| sample.values.holds(&wins))
                .map(|sample| sample.values.of(&self.work))
                .min()
                .map_or(MIN_WORK, |work| (work / 2).max(MIN_WORK)),
            work_per_thread: work_for(1, THREAD_SHARE),
            original_work_per_thread: work_for(0, THREAD_SHARE),
            first_work: work_for(0, if new.buffers.is_empty() { FIRST_CALL } else { FIRST_CALL_WITH_BUFFERS }),
            examples: examples.iter().map(example).collect(),
            wins,
        }
    }

    /// `on_cpu` is the CPU's version, if there is one. The CPU is granted a team in any case.
    pub fn compare_with_device(
        &mut self,
        on_cpu: Option<&Node>,
        body: &Node,
        transfers: &Transfers,
        buffers: &[Buffer],
    ) -> DeviceVerdict {
        let new = on_cpu.map(|loops| Priced::new(loops, buffers, self.machine, false));
        let mut shapes = Vec::from_iter(self.sizes.squares().into_iter().map(|values| (values, SQUARE_WEIGHT)));
        let (squares, count) =
            (shapes.len(), (SHAPES_PER_EXTENT * self.sizes.extents.len().saturating_sub(1)).min(MAX_SHAPES));
        shapes
            .extend((0..count * DRAWS).filter_map(|_| self.sizes.any_shape()).take(count).map(|values| (values, 1.0)));
        shapes.extend(self.sizes.thin_shapes().into_iter().map(|values| (values, 1.0)));
        let on_team = |own: Estimate| (own.operations / HOST_CORES).hypot(own.memory / HOST_CORES_FED) / HOST_CLOCK;
        let seconds = Vec::from_iter(shapes.iter_mut().map(|(values, _)| match &new {
            Some(new) => self.both(new, 0, values).map(on_team).into_iter().fold(f64::INFINITY, f64::min),
            None => on_team(self.original.estimate(0, values, self.machine)),
        }));
        let measures = measures(&self.sizes.extents, &self.work);
        let [wins, wins_with_slow_doubles] = [FAST_DOUBLES, SLOW_DOUBLES].map(|device| {
            let samples = shapes.iter().zip(&seconds).map(|((values, weight), on_cpu)| {
                let estimate = device.estimate(body, transfers, buffers, values);
                Sample {
                    values: values.clone(),
                    gain: on_cpu / (estimate.kernels + estimate.transfers),
                    weight: *weight,
                }
            });
            learn(&measures, &Vec::from_iter(samples))
        });
        let example = (0..squares).find(|&square| seconds[square] >= START_UP).or(squares.checked_sub(1));
        let first_work =
            example.map_or(0.0, |square| shapes[square].0.roughly(&self.work) * START_UP / seconds[square]);
        DeviceVerdict { wins, wins_with_slow_doubles, first_work: first_work.min(1e18) as i64 }
    }

    fn both(&self, new: &Priced, case: usize, values: &mut Values) -> [Estimate; 2] {
        let (skips, has_copies) = (new.skips, new.bytes(values) > PAGE_BYTES);
        let (old, mut new) =
            (self.original.estimate(case, values, self.machine), new.estimate(case, values, self.machine));
        // The iterations that were looked at may have missed some of the work.
        let missed = if case > 0 && skips { 1.0 } else { self.kept_share * old.instances / new.instances.max(1.0) };
        // Or they stood for the partial tiles at the edges too. Copies and spare lanes also add instances.
        let fetched = missed.max(if has_copies { 1.0 } else { LEAST_SHARE_OF_TILES });
        (new.operations, new.memory) = (new.operations * missed.max(1.0), new.memory * fetched * DOUBT_OF_MISSES);
        let pages = |bytes: &Index| values.of(bytes).max(0) as f64 / PAGE_BYTES;
        new.preparation += ENTRY + self.probed.iter().map(|bytes| PROBE_CALL + PROBE_PAGE * pages(bytes)).sum::<f64>();
        [old, new]
    }

    /// The worst case of the data counts.
    fn sample(&self, new: &Priced, mut values: Values, weight: f64) -> Sample {
        // The original takes over where the data lets it skip much.
        let cases = if new.may_hand_over { 1 } else { self.original.profiles.len() };
        let gains = (0..cases).map(|case| {
            let credit = if case > 0 && new.skips { CREDIT_FOR_SKIPPING } else { 1.0 };
            let [old, new] = self.both(new, case, &mut values);
            credit * old.cycles() / new.cycles()
        });
        let gain = gains.fold(f64::INFINITY, f64::min);
        Sample { values, gain, weight }
    }
}
