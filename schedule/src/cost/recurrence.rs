//! What one iteration of an innermost loop hands to the next: how long that takes, and whether LLVM can vectorise it.

use super::code::{Code, Operation};
use super::scope::Scope;
use super::timings::*;
use polyopt_model::{Binary, Index, Kind, Var};

/// Iterations between a store and the load of its value from which vectors fit in between.
const MIN_VECTOR_DISTANCE: i64 = 4;

#[derive(Default)]
pub struct Carried {
    /// The least cycles from one iteration to the next.
    pub latency: f64,
    /// The most recurrences of successive runs of the loop that are taken to overlap.
    pub overlap: f64,
    /// The least cycles of a run, where the next run reads from memory what this one wrote.
    pub between_runs: f64,
    /// It is the original's, and the next run updates the same row.
    pub updates_a_row: bool,
    pub forbids_vectors: bool,
    /// Offsets of a store and another access that move differently. LLVM's vector loop runs where they stay apart.
    pub rivals: Vec<[Index; 2]>,
}

/// `code` is all of the loop's body, and `runs` says which of its operations count.
pub fn carried(code: &Code, runs: &[bool], var: Var, step: i64, scope: &Scope) -> Carried {
    let is_source = scope.is_source;
    let accesses = code.operations.iter().enumerate().filter_map(|(at, own)| Some((at, own, own.op.place()?)));
    let accesses: Vec<_> =
        accesses.map(|(at, own, place)| (at, own, place, code.stride(&own.op, var, scope.loops.len() + 1))).collect();
    let is_call =
        |own: &Operation| matches!(own.op.kind, Kind::Libm { .. }) && (own.op.sets_errno() || !own.op.is_square_root());
    let deepest = code.operations.iter().map(|own| own.level).max();
    let forbids_vectors =
        code.operations.iter().any(|own| own.width > 1 || (is_call(own) && Some(own.level) == deepest));
    let mut carried =
        Carried { forbids_vectors, overlap: if is_source { f64::INFINITY } else { MAX_OVERLAP }, ..Carried::default() };
    for (from, source, read, read_stride) in accesses.iter().filter(|access| access.1.op.is_load()) {
        let mut paths = None;
        for (to, _, written, write_stride) in
            accesses.iter().filter(|access| access.1.op.is_store() && access.2.buffer == read.buffer)
        {
            if read_stride != write_stride || read_stride.is_none() {
                carried.rivals.push([written.offset.clone(), read.offset.clone()]);
                continue;
            }
            let is_repeated = written == read && runs[*to] && scope.is_same_each_time(&read.offset);
            carried.updates_a_row |= is_source && is_repeated && !read_stride.as_ref().is_some_and(Index::is_zero);
            if is_repeated && !is_source {
                let path = paths.get_or_insert_with(|| paths_from(code, *from))[*to];
                let latency = path.map_or(0.0, |path| path.latency + FORWARDING_LATENCY);
                carried.between_runs = carried.between_runs.max(latency);
            }
            let (gap, stride) = (&written.offset - &read.offset, read_stride.clone().unwrap_or_default() * step);
            let straddles = straddles(source, &gap, &stride);
            let near = (1..=MIN_VECTOR_DISTANCE).find(|&iterations| gap == &stride * iterations);
            let Some(distance) = straddles.then_some(1).or(near) else { continue };
            let path = paths.get_or_insert_with(|| paths_from(code, *from))[*to];
            let is_in_place = read_stride.as_ref().is_some_and(Index::is_zero);
            carried.forbids_vectors |= match path {
                Some(path) if is_in_place => !path.is_reduction,
                _ => !is_in_place && from < to && distance < MIN_VECTOR_DISTANCE,
            };
            let is_alone = accesses.iter().all(|other| other.2.buffer != read.buffer || other.2 == *read);
            let forwarding = match code.operations[*to].op.guard {
                Some(_) if source.width > 1 => STALLED_FORWARDING_LATENCY,
                _ if straddles && !is_source => STALLED_FORWARDING_LATENCY,
                _ if is_source || source.is_register || (is_in_place && is_alone) => 0.0,
                _ => FORWARDING_LATENCY,
            };
            let latency = path.filter(|_| runs[*to]).map_or(0.0, |path| path.latency + forwarding);
            carried.latency = carried.latency.max(latency / distance as f64);
        }
    }
    carried
}

/// Whether a vector is loaded from some of the lanes that the iteration before stored. `gap` is the bytes from the load
/// to the store, and `stride` those of one iteration.
fn straddles(load: &Operation, gap: &Index, stride: &Index) -> bool {
    let bytes = load.op.ty.bytes();
    let is_row = load.lane_stride.as_ref().and_then(Index::as_constant).is_some_and(|lane| lane.abs() == bytes);
    is_row && (gap - stride).as_constant().is_some_and(|off| (1..load.width * bytes).contains(&off.abs()))
}

#[derive(Clone, Copy)]
struct Path {
    latency: f64,
    /// Its operations are all alike, and may be regrouped.
    is_reduction: bool,
    last: Option<usize>,
}

/// The longest way from one operation to each that uses its value.
fn paths_from(code: &Code, start: usize) -> Vec<Option<Path>> {
    let mut paths = vec![None; code.operations.len()];
    paths[start] = Some(Path { latency: 0.0, is_reduction: true, last: None });
    for (position, own) in code.operations.iter().enumerate().skip(start + 1) {
        // Scalar code branches on a guard, and the core guesses.
        let ways =
            own.op.args.iter().chain(own.op.guard.iter().filter(|_| own.width > 1)).filter_map(|&arg| paths[arg]);
        let Some(before) = ways.max_by(|a: &Path, b: &Path| a.latency.total_cmp(&b.latency)) else { continue };
        let earlier = before.last.map(|last| family(&code.operations[last]));
        // LLVM makes a product of `x + a * x`.
        let is_factored = earlier == Some(Family::Associative(Binary::Mul))
            && own.op.kind == Kind::Binary(Binary::Add)
            && own.op.args.iter().all(|&arg| paths[arg].is_some());
        let kind = if is_factored { Family::Neutral } else { family(own) };
        let regroups = own.op.may_reassociate() || !own.op.ty.is_floating();
        let is_reduction = before.is_reduction
            && (kind == Family::Neutral
                || (regroups && kind != Family::Other && earlier.is_none_or(|earlier| earlier == kind)));
        let last = if kind == Family::Neutral { before.last } else { Some(position) };
        paths[position] = Some(Path {
            latency: before.latency + latency(own) + if own.is_padded() { ADD_LATENCY } else { 0.0 },
            is_reduction,
            last,
        });
    }
    paths
}

#[derive(PartialEq)]
enum Family {
    Sum,
    Associative(Binary),
    Extreme,
    /// It passes a value on.
    Neutral,
    Other,
}

fn family(own: &Operation) -> Family {
    use Binary::{Add, And, FAdd, FMul, FSub, Mul, Or, Sub, Xor};
    match own.op.kind {
        Kind::Binary(Add | Sub | FAdd | FSub) | Kind::Intrinsic("fmuladd") => Family::Sum,
        Kind::Binary(binary @ (Mul | FMul | And | Or | Xor)) => Family::Associative(binary),
        Kind::Intrinsic(name) if name.contains("min") || name.contains("max") || name == "greater" => Family::Extreme,
        Kind::Compare(_) if !own.op.ty.is_floating() => Family::Extreme,
        Kind::Store(_) | Kind::Select | Kind::Cast("trunc" | "zext" | "sext") => Family::Neutral,
        _ => Family::Other,
    }
}

fn latency(own: &Operation) -> f64 {
    match own.op.kind {
        Kind::Cast("trunc" | "zext" | "sext") if own.width > 1 => RESIZE_LATENCY,
        Kind::Store(_) | Kind::Cast("trunc" | "zext" | "sext" | "bitcast") | Kind::Intrinsic("freeze") => 0.0,
        Kind::Load(_) => FORWARDING_LATENCY + own.width as f64,
        Kind::Binary(Binary::FDiv) => DIVISION_LATENCY,
        Kind::Binary(binary) if binary.can_trap() => DIVISION_LATENCY / 2.0,
        Kind::Libm { .. } if own.op.is_square_root() => DIVISION_LATENCY,
        Kind::Libm { .. } => LIBRARY_LATENCY,
        Kind::Intrinsic("fmuladd" | "fma") | Kind::Cast(_) => MULTIPLY_ADD_LATENCY,
        Kind::Binary(Binary::FMul | Binary::Mul) => MULTIPLY_LATENCY,
        Kind::Binary(Binary::FAdd | Binary::FSub) => ADD_LATENCY,
        // x86 has no instruction that treats NaN as these do.
        Kind::Intrinsic("maxnum" | "minnum") => 2.0 * ADD_LATENCY,
        _ if own.width > 1 => ADD_LATENCY,
        _ => 1.0,
    }
}
