//! The memory that loops touch, and the lines that each level of cache must fetch for them.

use super::code::Code;
use super::cpu::CACHE_LINE;
use super::scope::Scope;
use super::timings::*;
use super::values::{MAX_DEPTH, Slopes, Values};
use polyopt_model::{Atom, Index, Machine, Var};

const LINE: f32 = CACHE_LINE as f32;
/// A further stride is merged into its neighbour.
const MAX_STRIDES: usize = 6;

/// Accesses to one buffer that move together, as the points of a stencil do.
pub struct Stream {
    buffer: usize,
    /// The part of their offsets that changes with loops.
    moving: Index,
    /// The rest, of one access for each few lines.
    starts: Vec<Index>,
    /// What is touched from each start on.
    bytes: i64,
    /// The stride and number of lanes that lie apart.
    lanes: Option<(Index, i64)>,
    is_written: bool,
    stretch_start: f32,
}

pub fn streams(code: &Code, runs: &[bool], scope: &Scope) -> Vec<Stream> {
    let mut streams: Vec<Stream> = Vec::new();
    for own in code.operations.iter().zip(runs).filter_map(|(own, runs)| runs.then_some(own)) {
        let Some(place) = own.op.place().filter(|place| !scope.is_local(place.buffer)) else { continue };
        let moves = |factor: &Atom| factor.any_var(&mut |var| !matches!(var, Var::Param(_)));
        let moving = place.offset.filter(|factors| factors.iter().any(moves));
        let (start, element) = (&place.offset - &moving, own.op.ty.bytes());
        let is_apart = |stride: &Index| stride.as_constant().is_none_or(|bytes| bytes.abs() > element);
        let lanes = own.lane_stride.clone().filter(is_apart).map(|stride| (stride, own.width));
        let bytes = if lanes.is_some() { element } else { element * own.width };
        let known =
            streams.iter().position(|own| (own.buffer, &own.moving, &own.lanes) == (place.buffer, &moving, &lanes));
        let stream = match known {
            Some(position) => &mut streams[position],
            None => streams.push_mut(Stream {
                buffer: place.buffer,
                moving,
                starts: Vec::new(),
                bytes,
                lanes,
                is_written: false,
                stretch_start: if scope.is_source { STRETCH_START_IN_SOURCE } else { STRETCH_START } as f32,
            }),
        };
        stream.is_written |= own.op.is_store();
        let gaps = stream.starts.iter().filter_map(|other| (&start - other).as_constant().map(i64::abs));
        match gaps.filter(|&gap| gap <= stream.bytes + CACHE_LINE).min() {
            Some(gap) => stream.bytes = stream.bytes.max(gap + bytes),
            None => stream.starts.push(start),
        }
    }
    streams
}

/// What a stream has touched in the loops that have been summed up so far.
#[derive(Clone)]
pub struct Footprint {
    buffer: usize,
    slopes: Slopes,
    /// Bytes in one piece, and how it is repeated: strides in ascending order, with their counts.
    piece: f32,
    strides: [(f32, f32); MAX_STRIDES],
    used: usize,
    /// The bytes that were walked in one piece before too many pieces were under way.
    stretch: Option<f32>,
    stretch_start: f32,
    is_written: bool,
    lines: f32,
    pages: f32,
}

impl Footprint {
    pub fn of(stream: &Stream, values: &Values) -> Footprint {
        let mut footprint = Footprint {
            buffer: stream.buffer,
            slopes: values.slopes(&stream.moving),
            piece: stream.bytes as f32,
            strides: Default::default(),
            used: 0,
            stretch: None,
            stretch_start: stream.stretch_start,
            is_written: stream.is_written,
            lines: (stream.bytes as f32 / LINE).ceil(),
            pages: 1.0,
        };
        stream.lanes.iter().for_each(|(stride, count)| footprint.repeat(values.of(stride) as f32, *count as f32));
        if stream.starts.len() > 1 {
            let mut starts = Vec::from_iter(stream.starts.iter().map(|start| values.of(start) as f32));
            starts.sort_by(f32::total_cmp);
            let mut gaps = Vec::from_iter(starts.windows(2).map(|pair| pair[1] - pair[0]));
            gaps.sort_by(f32::total_cmp);
            // Gaps of one size are a dimension of the stencil.
            let mut left = starts.len() as f32;
            for alike in gaps.chunk_by(|a, b| *b <= 1.5 * a) {
                footprint.repeat(alike[0], left / (left - alike.len() as f32));
                left -= alike.len() as f32;
            }
        }
        footprint
    }

    /// Makes it that of a loop at this depth.
    pub fn sweep(&mut self, depth: usize, trips: f64) {
        let stride = std::mem::take(&mut self.slopes[depth.min(MAX_DEPTH - 1)]);
        self.repeat(stride, trips as f32);
    }

    fn repeat(&mut self, stride: f32, count: f32) {
        let stride = stride.abs();
        if stride < 0.5 || count <= 1.0 {
            return;
        }
        if self.used == MAX_STRIDES {
            self.used -= 1;
            self.strides[self.used - 1].1 *= self.strides[self.used].1;
        }
        self.strides[self.used] = (stride, count);
        self.used += 1;
        self.strides[..self.used].sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        // Rows with less than a line between them, as a stencil's without its border, are one stretch.
        while self.used > 0 && self.strides[0].0 < self.piece + LINE {
            self.piece += self.strides[0].0 * (self.strides[0].1 - 1.0);
            self.strides.copy_within(1..self.used, 0);
            self.used -= 1;
        }
        (self.lines, self.pages) = (self.units(LINE), self.units(PAGE_BYTES as f32));
        if self.lines > STREAMS as f32 * (self.piece / LINE + 1.0) {
            self.stretch.get_or_insert(self.piece);
        }
    }

    /// How many lines or pages it lies in.
    fn units(&self, unit: f32) -> f32 {
        let (mut units, mut extent) = ((self.piece / unit + 0.5).max(1.0), self.piece);
        for &(stride, count) in &self.strides[..self.used] {
            let longer = if stride < extent { extent + stride * (count - 1.0) } else { stride * count };
            units = (units * if stride < extent { longer / extent } else { count }).min(longer / unit + 1.0);
            extent = longer;
        }
        units
    }

    /// Its lines, each weighted by how hard it is to fetch.
    fn effort(&self, is_far: bool) -> f64 {
        let unprefetched =
            self.stretch.filter(|_| is_far).map_or(0.0, |bytes| self.stretch_start / (bytes / LINE).max(1.0));
        f64::from(self.lines * (1.0 + unprefetched)) * (1.0 + if self.is_written { WRITE_BACK } else { 0.0 })
    }
}

/// Of footprints from `start` on that move alike in one buffer, keeps the largest.
pub fn merge(footprints: &mut Vec<Footprint>, start: usize) {
    let mut next = start + 1;
    while next < footprints.len() {
        let is_alike = |own: &Footprint| (own.buffer, own.slopes) == (footprints[next].buffer, footprints[next].slopes);
        let Some(twin) = footprints[start..next].iter().position(is_alike) else {
            next += 1;
            continue;
        };
        let (other, kept) = (footprints.swap_remove(next), &mut footprints[start + twin]);
        let is_written = kept.is_written || other.is_written;
        if other.lines > kept.lines {
            *kept = other;
        }
        kept.is_written = is_written;
    }
}

/// A number for each of three caches, in lines, and for each of two TLBs, in pages.
pub type Levels = [f64; 5];

pub fn capacities(machine: &Machine) -> Levels {
    let [l1, l2, l3] =
        [machine.l1_bytes as f64, machine.l2_bytes as f64, L3_BYTES].map(|bytes| bytes / f64::from(LINE));
    [l1, l2, l3, TLB_PAGES[0], TLB_PAGES[1]]
}

/// `lines` is told whether they come from beyond the second level.
fn by_level(footprints: &[Footprint], lines: impl Fn(&Footprint, bool) -> f64) -> Levels {
    let [near, far] = [false, true].map(|is_far| footprints.iter().map(|own| lines(own, is_far)).sum());
    let pages = footprints.iter().map(|own| f64::from(own.pages)).sum();
    [near, far, far, pages, pages]
}

/// What footprints take of each level.
pub fn room(footprints: &[Footprint]) -> Levels {
    by_level(footprints, |own, _| own.lines.into())
}

/// The misses at each level.
#[derive(Clone, Copy, Default)]
pub struct Traffic(Levels);

impl Traffic {
    pub fn once(footprints: &[Footprint]) -> Traffic {
        Traffic(by_level(footprints, Footprint::effort))
    }

    pub fn add(&mut self, other: Traffic, times: f64) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += times * other);
    }

    /// A level that holds what comes between two uses of a line fetches each line of the footprints only once.
    pub fn reuse(&mut self, footprints: &[Footprint], between: Levels, capacities: Levels) {
        let once = Traffic::once(footprints).0;
        for (level, misses) in self.0.iter_mut().enumerate() {
            let hits = ((1.2 - between[level] / capacities[level]) / 0.6).clamp(0.0, 1.0);
            *misses = hits * once[level].min(*misses) + (1.0 - hits) * *misses;
        }
    }

    pub fn cycles(&self) -> f64 {
        self.0.iter().zip(MISS.iter().chain(&TLB_MISS)).map(|(misses, cycles)| misses * cycles).sum()
    }
}
