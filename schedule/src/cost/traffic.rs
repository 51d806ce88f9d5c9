//! The memory that loops touch, and the lines that each level of cache must fetch for them.

use super::code::Code;
use super::cpu::CACHE_LINE;
use super::scope::Scope;
use super::timings::{MISS, STREAMS, STRETCH_START, WRITE_BACK};
use super::values::{MAX_DEPTH, Slopes, Values};
use polyopt_model::{Atom, Index, Var};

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
    is_written: bool,
    pub lines: f32,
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
            is_written: stream.is_written,
            lines: (stream.bytes as f32 / LINE).ceil(),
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
        while self.used > 0 && self.strides[0].0 <= self.piece.max(LINE) {
            self.piece += self.strides[0].0 * (self.strides[0].1 - 1.0);
            self.strides.copy_within(1..self.used, 0);
            self.used -= 1;
        }
        let (mut pieces, mut extent) = (1.0, self.piece);
        for &(stride, count) in &self.strides[..self.used] {
            let longer = if stride < extent { extent + stride * (count - 1.0) } else { stride * count };
            pieces *= if stride < extent { longer / extent } else { count };
            extent = longer;
        }
        self.lines = (pieces * (self.piece / LINE + 0.5).max(1.0)).min(extent / LINE + 1.0);
        if pieces > STREAMS as f32 {
            self.stretch.get_or_insert(self.piece);
        }
    }

    /// Its lines, each weighted by how hard it is to fetch.
    fn effort(&self) -> f64 {
        let unprefetched = self.stretch.map_or(0.0, |bytes| STRETCH_START / f64::from((bytes / LINE).max(1.0)));
        f64::from(self.lines) * (1.0 + unprefetched + if self.is_written { WRITE_BACK } else { 0.0 })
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

pub fn bytes(footprints: &[Footprint]) -> f64 {
    footprints.iter().map(|own| f64::from(own.lines * LINE)).sum()
}

/// The weighted lines that miss each level of cache.
#[derive(Clone, Copy, Default)]
pub struct Traffic(pub [f64; 3]);

impl Traffic {
    pub fn add(&mut self, other: Traffic, times: f64) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += times * other);
    }

    /// A cache that holds the bytes between two uses of a line fetches each line of the footprints only once.
    pub fn reuse(&mut self, footprints: &[Footprint], bytes_between: f64, capacities: [f64; 3]) {
        let once: f64 = footprints.iter().map(Footprint::effort).sum();
        for (lines, capacity) in self.0.iter_mut().zip(capacities) {
            let hits = ((1.2 - bytes_between / capacity) / 0.6).clamp(0.0, 1.0);
            *lines = if bytes_between == 0.0 { once } else { hits * once.min(*lines) + (1.0 - hits) * *lines };
        }
    }

    pub fn cycles(&self) -> f64 {
        self.0.iter().zip(MISS).map(|(lines, cycles)| lines * cycles).sum()
    }
}
