//! Loops reduced to what their time depends on. All that does not depend on sizes is worked out here, once.

use super::branches::decide;
use super::code::Code;
use super::recurrence::{Carried, carried};
use super::scope::Scope;
use super::throughput::{Demand, Spread, cond_operations, index_operations};
use super::timings::*;
use super::traffic::{Stream, streams};
use polyopt_model::{Address, Binary, Buffer, Cond, Index, Kind, Lanes, Loop, LoopKind, Machine, Node, Op, Var};

pub enum Profile {
    Straight(Straight),
    Let(Var, Index),
    If(Cond, Vec<Profile>, Vec<Profile>),
    /// A test that holds in this share of the iterations, as one on a remainder does.
    Sometimes(f64, Vec<Profile>, Vec<Profile>),
    Loop(Box<Repeated>),
}

pub struct Straight {
    pub cycles: f64,
    /// For each iteration of the loop around it, where LLVM vectorises that.
    pub vector_cycles: f64,
    pub instances: f64,
    pub streams: Vec<Stream>,
}

pub struct Repeated {
    pub var: Var,
    pub first: Index,
    pub last: Index,
    pub step: i64,
    /// Cycles of each iteration beside the body's.
    pub overhead: f64,
    /// Its iterations differ in what they run.
    pub steers: bool,
    /// Its counter picks among a few cases, which have nothing in common.
    pub enumerates: bool,
    /// With which LLVM can vectorise it, or else 1.
    pub lanes: i64,
    pub carried: Carried,
    pub body: Vec<Profile>,
}

pub struct Profiler<'a> {
    machine: &'a Machine,
    scope: Scope<'a>,
    /// Conditions on data all hold, or else none does.
    meets_conditions: bool,
    pub has_data_conditions: bool,
    pub has_invariant_conditions: bool,
    /// Set inside an innermost loop.
    innermost: Option<Innermost>,
    /// What has been seen since the last loop or branch.
    pending: (Code, f64),
}

struct Innermost {
    var: Var,
    step: i64,
    lanes: i64,
    /// Its body, whatever the branches.
    code: Code,
}

impl<'a> Profiler<'a> {
    pub fn new(machine: &'a Machine, buffers: &'a [Buffer], is_source: bool, meets_conditions: bool) -> Profiler<'a> {
        let scope = Scope::new(buffers, is_source);
        Profiler {
            machine,
            scope,
            meets_conditions,
            has_data_conditions: false,
            has_invariant_conditions: false,
            innermost: None,
            pending: Default::default(),
        }
    }

    pub fn profile(&mut self, node: &Node) -> Vec<Profile> {
        let mut node = node.clone();
        self.has_data_conditions |= decide(&mut node, self.meets_conditions);
        unroll(&mut node);
        self.sequence(&node)
    }

    fn sequence(&mut self, node: &Node) -> Vec<Profile> {
        let mut parts = Vec::new();
        self.add(node, &mut parts);
        self.flush(&mut parts);
        parts
    }

    fn add(&mut self, node: &Node, parts: &mut Vec<Profile>) {
        match node {
            Node::Block(nodes) => nodes.iter().for_each(|node| self.add(node, parts)),
            Node::Run(computation, lanes) => {
                self.pending.0.append(computation, *lanes, &self.scope);
                self.innermost.iter_mut().for_each(|innermost| innermost.code.append(computation, *lanes, &self.scope));
            }
            Node::Let(var, value) => {
                let value = self.scope.resolve(value);
                let replaces = self.innermost.is_some() || value.size() <= 3;
                self.charge(self.scope.level(&value), if value.size() <= 3 { 0.0 } else { index_operations(&value) });
                self.scope.bind(*var, &value, replaces);
                parts.extend((!replaces).then_some(Profile::Let(*var, value)));
            }
            Node::If(cond, then, otherwise) => {
                self.branch(cond.map(&mut |index| self.scope.resolve(index)), then, otherwise, parts)
            }
            Node::Loop(repeated) => self.repeat(repeated, parts),
            Node::Tasks(tasks) => {
                self.pending.1 += TASK_CALL * OPERATIONS_PER_CYCLE;
                self.repeat(&tasks.repeated, parts);
            }
            Node::Team { body, .. } | Node::Procedure(_, body) => self.add(body, parts),
            Node::SaveFlags(_) => self.pending.1 += FLAGS_ACCESS * OPERATIONS_PER_CYCLE,
            Node::RestoreFlags(_, _, usual) => self.add(usual, parts),
            Node::Await(..) | Node::Signal(..) => self.pending.1 += TASK_CALL,
            Node::Prefetch(_) => self.pending.1 += 1.0,
            Node::WorkAlone(_) | Node::Single(_) | Node::Barrier | Node::Launch(_) | Node::Download(_) => {}
            Node::When(_) | Node::Break | Node::Checkpoint | Node::Abandon => {}
        }
    }

    /// Adds simple operations to the loop that they must stay in.
    fn charge(&mut self, level: usize, operations: f64) {
        match level.checked_sub(1) {
            _ if level == self.scope.loops.len() => self.pending.1 += operations,
            Some(depth) => self.scope.loops[depth].hoisted += operations / OPERATIONS_PER_CYCLE,
            None => {}
        }
    }

    fn branch(&mut self, cond: Cond, then: &Node, otherwise: &Node, parts: &mut Vec<Profile>) {
        if cond.is_true() || cond.is_false() {
            return self.add(if cond.is_true() { then } else { otherwise }, parts);
        }
        let (mut share, mut tested) = (1.0, Vec::new());
        for part in cond.conjuncts() {
            let level = part.vars().into_iter().map(|var| self.scope.level_of(var)).max().unwrap_or(0);
            self.charge(level, cond_operations(part));
            match share_of_remainders(part).filter(|_| level > 0) {
                Some(own) => share *= own,
                None => tested.push(part.clone()),
            }
        }
        self.flush(parts);
        let cond = Cond::all(tested);
        cond.any_index(&mut |index| {
            self.scope.steer_by(index);
            false
        });
        let (mut then, otherwise) = (self.sequence(then), self.sequence(otherwise));
        if cond.is_true() {
            return parts.push(Profile::Sometimes(share, then, otherwise));
        }
        if share < 1.0 {
            then = vec![Profile::Sometimes(share, then, Vec::new())];
        }
        parts.push(Profile::If(cond, then, otherwise));
    }

    fn repeat(&mut self, looped: &Loop, parts: &mut Vec<Profile>) {
        let Loop { var, step, kind, ref body, .. } = *looped;
        let (first, mut last) = (self.scope.resolve(&looped.first), self.scope.resolve(&looped.last));
        for bound in [&first, &last] {
            self.charge(self.scope.level(bound), (index_operations(bound) - 2.0).max(0.0));
        }
        let depth = self.scope.loops.len();
        let is_erratic = !self.scope.is_source && depth > 0 && self.scope.level(&(&last - &first)) == depth;
        self.pending.1 += if is_erratic { CHANGING_LENGTH * OPERATIONS_PER_CYCLE } else { 0.0 };
        self.flush(parts);
        self.scope.steer_by(&(&last - &first));
        self.scope.enter(var, &first, body);
        if body.loop_depth() == 0 {
            let lanes = if !matches!(kind, LoopKind::Unrolled(_)) {
                self.machine.vector_bytes / widest_access(body)
            } else {
                1
            };
            self.innermost = Some(Innermost { var, step, lanes, code: Code::default() });
        }
        let body = self.sequence(body);
        let (Some(own), innermost) = (self.scope.loops.pop(), self.innermost.take()) else { return };
        let (mut lanes, mut unrolling, mut handed_on) = (1, 1.0, Carried::default());
        if let Some(Innermost { code, lanes: possible, .. }) = innermost {
            let runs = code.running(self.meets_conditions, false);
            let is_repeated =
                |(operation, runs): (&super::code::Operation, &bool)| *runs && operation.level > self.scope.loops.len();
            let is_spared = !self.meets_conditions
                && code.has_data_conditions()
                && !code.operations.iter().zip(&runs).any(is_repeated);
            // Only its condition is left.
            if is_spared && self.scope.is_source {
                last = first.clone();
            }
            handed_on = carried(&code, &runs, var, step, &self.scope);
            lanes = if handed_on.forbids_vectors { 1 } else { possible };
            unrolling = if let LoopKind::Unrolled(times) = kind { times.into() } else { INTERLEAVING };
        }
        let overhead = own.hoisted + ITERATION / unrolling;
        let is_choice =
            |node: &Node| matches!(node, Node::Let(_, value) if value.uses(var) && value.stride(var).is_none());
        let enumerates = (&last - &first).as_constant().is_some() && looped.body.children().into_iter().any(is_choice);
        let repeated = Repeated {
            var,
            first,
            last,
            step,
            overhead,
            steers: own.steers,
            enumerates,
            lanes,
            carried: handed_on,
            body,
        };
        parts.push(Profile::Loop(Box::new(repeated)));
    }

    fn flush(&mut self, parts: &mut Vec<Profile>) {
        let (code, plain) = std::mem::take(&mut self.pending);
        if code.operations.is_empty() && plain <= 0.0 {
            return;
        }
        self.has_data_conditions |= code.has_data_conditions();
        self.has_invariant_conditions |= code.has_invariant_conditions();
        let (depth, is_source) = (self.scope.loops.len(), self.scope.is_source);
        let (runs, mut demands) = (code.running(self.meets_conditions, false), vec![Demand::default(); depth + 1]);
        demands[depth].plain = plain;
        for own in code.operations.iter().zip(&runs).filter_map(|(own, runs)| runs.then_some(own)) {
            let stride = own.lane_stride.as_ref().and_then(Index::as_constant);
            let spread = Spread { width: own.width, stride, is_interleaved: false };
            demands[own.level].add(&code, own, spread, self.machine, is_source);
            if own.op.place().is_some_and(|place| self.scope.is_uneven(&place.offset)) {
                demands[own.level].plain += UNEVEN_ADDRESS;
            }
        }
        for (outer, demand) in self.scope.loops.iter_mut().zip(&demands[1..depth.max(1)]) {
            outer.hoisted += demand.cycles();
        }
        let cycles = demands[depth].cycles().max(code.stalls * STALLED_FORWARDING_LATENCY);
        let vector_cycles = self.vectorized(&code, plain).unwrap_or(cycles);
        parts.push(Profile::Straight(Straight {
            cycles,
            vector_cycles,
            instances: code.instances,
            streams: streams(&code, &runs, &self.scope),
        }));
    }

    /// The cycles for each iteration of the innermost loop, if LLVM vectorises it.
    fn vectorized(&self, code: &Code, plain: f64) -> Option<f64> {
        let &Innermost { var, step, lanes, .. } = self.innermost.as_ref().filter(|innermost| innermost.lanes > 1)?;
        let (runs, mut demand) = (code.running(self.meets_conditions, true), Demand::default());
        demand.plain = plain * if self.scope.is_source { 2.0 } else { lanes as f64 };
        for (own, _) in
            code.operations.iter().zip(runs).filter(|(own, runs)| *runs && own.level == self.scope.loops.len())
        {
            let stride = code
                .stride(&own.op, var, own.level)
                .and_then(|stride| stride.as_constant())
                .map(|stride| stride * step);
            let width = if stride == Some(0) { 1 } else { lanes };
            demand.add(code, own, Spread { width, stride, is_interleaved: true }, self.machine, self.scope.is_source);
        }
        Some(demand.cycles() / lanes as f64)
    }
}

/// How often a test of a remainder against a constant holds.
fn share_of_remainders(cond: &Cond) -> Option<f64> {
    let (Cond::Zero(index) | Cond::NonNegative(index)) = cond else {
        let Cond::Any(ways) = cond else { return None };
        return ways.iter().map(share_of_remainders).sum::<Option<f64>>().map(|share| share.min(1.0));
    };
    index.terms().find_map(|(coefficient, factors)| {
        let [polyopt_model::Atom::Div(dividend, divisor)] = factors else { return None };
        let (modulus, sign) = (divisor.as_constant()?, -coefficient.signum());
        let rest = (index - dividend.modulo(modulus) * sign).as_constant()?;
        let holding = match cond {
            Cond::Zero(_) => 1,
            _ if sign > 0 => modulus + rest,
            _ => rest + 1,
        };
        Some((holding as f64 / modulus as f64).clamp(0.0, 1.0))
    })
}

/// In bytes.
fn widest_access(body: &Node) -> i64 {
    let mut widest = 1;
    body.walk(&mut |node| {
        if let Node::Run(computation, _) = node {
            widest = computation.accesses().map(|(op, _)| op.ty.bytes()).fold(widest, i64::max);
        }
    });
    widest
}

/// LLVM unrolls short loops of known length before it looks for vectors, and then joins neighbouring accesses.
fn unroll(node: &mut Node) {
    node.host_children_mut().into_iter().for_each(unroll);
    let Node::Loop(looped) = node else { return };
    let Some(span) = (&looped.last - &looped.first).as_constant().filter(|&span| span >= 0) else { return };
    let (trips, mut size) = (span / looped.step + 1, 0);
    looped
        .body
        .walk(&mut |inner| size += if let Node::Run(computation, _) = inner { computation.ops.len() } else { 0 });
    if looped.kind != LoopKind::Sequential
        || looped.body.loop_depth() > 0
        || size.saturating_mul(trips as usize) > MAX_UNROLLED_SIZE
    {
        return;
    }
    let at = |iteration: i64, body: Node| {
        Node::Block(vec![Node::Let(looped.var, &looped.first + iteration * looped.step), body])
    };
    *node = match joined(looped, trips) {
        Some(wide) => at(0, wide),
        None => Node::Block((0..trips).map(|iteration| at(iteration, looped.body.clone())).collect()),
    };
}

/// LLVM gives each lane a part of a sum of integers.
fn keep_partial_sums(node: &mut Node, var: Var) {
    node.host_children_mut().into_iter().for_each(|child| keep_partial_sums(child, var));
    let Node::Run(body, None) = node else { return };
    let is_sum = |store: &Op<Address>, place: &Address| {
        let value = &body.ops[store.args[0]];
        value.kind == Kind::Binary(Binary::Add) && value.args.iter().any(|&arg| body.ops[arg].place() == Some(place))
    };
    let found = body.stores().find(|(store, place)| !place.offset.uses(var) && is_sum(store, place));
    let Some((bytes, sum)) = found.map(|(store, place)| (store.ty.bytes(), place.clone())) else { return };
    let part = Address { offset: Index::from(var) * bytes + &sum.offset, ..sum };
    *body = body.map(|place| if *place == sum { part.clone() } else { place.clone() }, Index::clone);
}

/// All iterations of a short loop as one vector, if they walk along rows.
fn joined(looped: &Loop, trips: i64) -> Option<Node> {
    let mut looped = looped.clone();
    keep_partial_sums(&mut looped.body, looped.var);
    let is_across = |node: &Node| {
        let Node::Run(computation, lanes) = node else { return false };
        lanes.is_some()
            || computation.accesses().any(|(op, place)| match place.offset.uses(looped.var) {
                true => place.offset.slope(looped.var) != Some(op.ty.bytes()),
                false => op.is_store(),
            })
    };
    let fills_a_vector = trips >= 4 && trips * widest_access(&looped.body) >= 16;
    (fills_a_vector && !looped.body.any(is_across))
        .then(|| looped.body.widened(Lanes { var: looped.var, count: trips }))?
}
