//! The time of a GPU version at given sizes, from a description of a device.
//!
//! No card has confirmed any figure here. Rates are from NVIDIA's data sheet for the A100, and latencies are round numbers.

use super::timings::TRIPS_ON_DATA;
use super::values::Values;
use polyopt_model::{Address, Binary, Buffer, Computation, Kind, Launch, Loop, Node, Op, Transfers, Type, Upload};
use std::collections::BTreeMap;

/// Times are in seconds, and rates are for each second.
#[derive(Clone, Copy)]
pub struct Device {
    clock: f64,
    multiprocessors: f64,
    /// Of one multiprocessor: the operations that start in a cycle, those on doubles, and the threads that it holds.
    lanes: f64,
    double_lanes: f64,
    resident_threads: f64,
    bandwidth: f64,
    /// To and from memory that is not pinned.
    link_bandwidth: f64,
    launch: f64,
    /// Of a download that the host waits for.
    round_trip: f64,
}

pub const FAST_DOUBLES: Device = Device {
    clock: 1.4e9,
    multiprocessors: 108.0,
    lanes: 64.0,
    double_lanes: 32.0,
    resident_threads: 1024.0,
    bandwidth: 1.5e12,
    link_bandwidth: 1e10,
    launch: 4e-6,
    round_trip: 1.5e-5,
};
/// As cards for graphics have them.
pub const SLOW_DOUBLES: Device = Device { double_lanes: 2.0, bandwidth: 6e11, ..FAST_DOUBLES };
/// Opening the driver and compiling the kernels, once in a process.
pub const START_UP: f64 = 0.3;
/// Opening and closing a session.
const SESSION: f64 = 1e-4;

/// The host beside it: its clock, the cores that a team gets and how many of them memory can feed, and its rate of copying.
pub const HOST_CLOCK: f64 = 3e9;
pub const HOST_CORES: f64 = 8.0;
pub const HOST_CORES_FED: f64 = 3.0;
const HOST_BANDWIDTH: f64 = 8e9;

// In cycles of one thread. The loads of one statement overlap.
const OPERATION: f64 = 2.0;
const SHARED_LOAD: f64 = 30.0;
const GLOBAL_LOAD: f64 = 300.0;
const BARRIER: f64 = 40.0;
/// Simple operations in a division or a root, in another math function, and in an address.
const DIVISION: f64 = 10.0;
const MATH_FUNCTION: f64 = 30.0;
const ADDRESS: f64 = 1.0;

/// Where a loop or a grid is looked at.
const SAMPLES: [f64; 2] = [0.21, 0.79];

/// In seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceEstimate {
    pub kernels: f64,
    pub transfers: f64,
}

/// What a block does.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// If it has the multiprocessor to itself.
    cycles: f64,
    operations: f64,
    double_operations: f64,
    bytes: f64,
}

impl Usage {
    fn add(&mut self, other: Usage, times: f64) {
        self.cycles += times * other.cycles;
        self.operations += times * other.operations;
        self.double_operations += times * other.double_operations;
        self.bytes += times * other.bytes;
    }
}

impl Device {
    /// For a region without sizes.
    pub fn estimate_fixed(&self, body: &Node, transfers: &Transfers, buffers: &[Buffer]) -> DeviceEstimate {
        self.estimate(body, transfers, buffers, &Values::default())
    }

    pub(super) fn estimate(
        &self,
        body: &Node,
        transfers: &Transfers,
        buffers: &[Buffer],
        values: &Values,
    ) -> DeviceEstimate {
        let moved = transfers.arrays.iter().map(|array| {
            let crossings = u8::from(array.upload.is_some()) + u8::from(array.download);
            let copies = u8::from(array.upload == Some(Upload::Gathered)) + u8::from(array.download);
            let each = f64::from(crossings) / self.link_bandwidth + f64::from(copies) / HOST_BANDWIDTH;
            values.of(&array.bytes).max(0) as f64 * each + f64::from(crossings) * self.round_trip
        });
        let transfers = SESSION + moved.sum::<f64>();
        DeviceEstimate { kernels: Walk { device: self, buffers, values: values.clone() }.host(body), transfers }
    }
}

struct Walk<'a> {
    device: &'a Device,
    buffers: &'a [Buffer],
    values: Values,
}

impl Walk<'_> {
    /// Values of the counter, each with the iterations that it stands for.
    fn samples(&self, repeated: &Loop, shares: &[f64]) -> Vec<(i64, f64)> {
        let first = self.values.of(&repeated.first);
        let trips = self.values.of(&repeated.last).saturating_sub(first).div_euclid(repeated.step).saturating_add(1);
        let trips = if repeated.body.breaks() { trips.min(TRIPS_ON_DATA) } else { trips } as f64;
        let shares = if trips > 1.0 { shares } else { &shares[..usize::from(trips > 0.0)] };
        shares
            .iter()
            .map(|share| (first + (trips * share) as i64 * repeated.step, trips / shares.len() as f64))
            .collect()
    }

    /// In seconds.
    fn host(&mut self, node: &Node) -> f64 {
        match node {
            Node::Let(var, value) => {
                self.values.set(*var, self.values.of(value));
                0.0
            }
            Node::If(cond, then, otherwise) => self.host(if self.values.holds(cond) { then } else { otherwise }),
            Node::Loop(repeated) => {
                let samples = self.samples(repeated, &SAMPLES).into_iter();
                samples.fold(0.0, |sum, (value, count)| {
                    self.values.set(repeated.var, value);
                    sum + count * self.host(&repeated.body)
                })
            }
            Node::Launch(launch) => self.launch(launch),
            Node::Download(_) => self.device.round_trip,
            _ => node.children().into_iter().map(|child| self.host(child)).sum(),
        }
    }

    /// The longest of what its threads wait for, its arithmetic, and its traffic.
    fn launch(&mut self, launch: &Launch) -> f64 {
        let (device, grid) = (self.device, launch.blocks.each_ref().map(|blocks| self.values.of(blocks).max(0) as f64));
        let (mut mean, blocks, threads) = (Usage::default(), grid.iter().product::<f64>(), launch.threads as f64);
        self.values.set(launch.thread, 0);
        // On both sides of a triangle's diagonal.
        for share in SAMPLES {
            for ((&var, count), share) in launch.block.iter().zip(grid).zip([share, 1.0 - share, share]) {
                self.values.set(var, (count * share) as i64);
            }
            mean.add(self.thread(&launch.body, threads), 1.0 / SAMPLES.len() as f64);
        }
        let resident = device.multiprocessors * (device.resident_threads / threads).floor().max(1.0);
        let waiting = (blocks / resident).ceil() * mean.cycles;
        let arithmetic = (mean.operations / device.lanes).max(mean.double_operations / device.double_lanes);
        let computing = (blocks / device.multiprocessors).ceil() * arithmetic;
        device.launch + (waiting.max(computing) / device.clock).max(blocks * mean.bytes / device.bandwidth)
    }

    /// The first thread stands for so many.
    fn thread(&mut self, node: &Node, threads: f64) -> Usage {
        let mut usage = node.computation().map(|own| self.computation(own, threads)).unwrap_or_default();
        match node {
            Node::Let(var, value) => self.values.set(*var, self.values.of(value)),
            Node::If(cond, then, otherwise) => {
                usage = self.thread(if self.values.holds(cond) { then } else { otherwise }, threads)
            }
            Node::Loop(repeated) => {
                for (value, count) in self.samples(repeated, &[0.45]) {
                    self.values.set(repeated.var, value);
                    usage.add(self.thread(&repeated.body, threads), count);
                }
            }
            Node::Single(body) => usage = self.thread(body, 1.0),
            Node::Barrier => usage.cycles = BARRIER,
            _ => node.children().into_iter().for_each(|child| usage.add(self.thread(child, threads), 1.0)),
        }
        usage
    }

    fn computation(&self, computation: &Computation<Address>, threads: f64) -> Usage {
        let kind = |op: &Op<Address>| op.place().map(|address| &self.buffers[address.buffer]);
        let weight = |op: &Op<Address>| match (&op.kind, kind(op)) {
            (Kind::Constant(_) | Kind::Param(_), _) | (_, Some(Buffer::Stack { .. })) => 0.0,
            (_, Some(Buffer::Shared { .. })) => 1.0,
            (_, Some(_)) => 1.0 + ADDRESS,
            _ if op.device_math().is_some() => MATH_FUNCTION,
            (Kind::Binary(Binary::FDiv) | Kind::Intrinsic("sqrt") | Kind::Libm { .. }, _) => DIVISION,
            _ => 1.0,
        };
        let is_double =
            |op: &&Op<Address>| op.place().is_none() && (op.ty == Type::Double || op.device_math().is_some());
        let is_global =
            |op: &Op<Address>| kind(op).is_some_and(|own| !matches!(own, Buffer::Stack { .. } | Buffer::Shared { .. }));
        let latency = |(load, _): (&Op<Address>, _)| match kind(load) {
            Some(Buffer::Stack { .. }) => 0.0,
            Some(Buffer::Shared { .. }) => SHARED_LOAD,
            _ => GLOBAL_LOAD,
        };
        // A cache serves the loads of neighbours, so that a statement reads no more of an array than it writes.
        let stores = computation.stores().count().max(1);
        let global = computation.accesses().filter(|(op, _)| is_global(op));
        let mut counts = BTreeMap::<_, usize>::new();
        global
            .for_each(|(op, address)| *counts.entry((address.buffer, op.is_store(), op.ty.bytes())).or_default() += 1);
        let operations: f64 = computation.ops.iter().map(weight).sum();
        Usage {
            cycles: OPERATION * operations + computation.loads().map(latency).fold(0.0, f64::max),
            operations: threads * operations,
            double_operations: threads * computation.ops.iter().filter(is_double).map(weight).sum::<f64>(),
            bytes: threads
                * counts.iter().map(|(stream, &count)| stream.2 as f64 * count.min(stores) as f64).sum::<f64>(),
        }
    }
}
