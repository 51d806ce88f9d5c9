//! The calls around a region with which `--verify` records its time and a hash of what it wrote.
//!
//! They share a frame of 8-byte slots: the state, the starting time, and then the parameters.

use crate::emitter::{Emitter, Unit};
use crate::region::argument_list;
use crate::text::{ModuleText, emit, global, value};

/// The state is 0 outside the region, which its exit can also be reached from.
const ENTERED: i64 = 1;
/// The guard holds, so the plan knows what the region writes.
const DESCRIBED: i64 = 2;
const FIRST_PARAMETER: usize = 2;

pub fn frame_slots(unit: &Unit) -> usize {
    FIRST_PARAMETER + unit.plan.parameters.len()
}

/// Defines `symbol.begin(arguments.., ptr frame)` and `symbol.end(results.., ptr frame)`.
pub fn define_recorders(unit: &Unit, region: usize, module: &mut ModuleText) {
    let plan = unit.plan;
    let mut begin = Emitter::new(unit, module);
    emit!(begin.f, "store i64 {ENTERED}, ptr %frame");
    begin.evaluate_parameters(0..unit.plan.parameters.len(), "%start");
    begin.bind_arrays();
    for check in &plan.guard {
        let holds = begin.passes(check);
        begin.f.continue_if(&holds, "%start");
    }
    for (position, typed) in begin.typed_parameters().into_iter().enumerate() {
        let slot = begin.f.slot("%frame", FIRST_PARAMETER + position);
        emit!(begin.f, "store {typed}, ptr {slot}");
    }
    emit!(begin.f, "store i64 {DESCRIBED}, ptr %frame");
    begin.f.flow_into("%start");
    let (now, slot) = (begin.call("i64", "polyopt_v1_nanoseconds", &[]), begin.f.slot("%frame", 1));
    emit!(begin.f, "store i64 {now}, ptr {slot}");
    finish(begin, "begin", argument_list(unit));

    let mut end = Emitter::new(unit, module);
    let state = value!(end.f, "load i64, ptr %frame");
    let entered = value!(end.f, "icmp ne i64 {state}, 0");
    end.f.continue_if(&entered, "%done");
    emit!(end.f, "store i64 0, ptr %frame");
    let (now, slot) = (end.call("i64", "polyopt_v1_nanoseconds", &[]), end.f.slot("%frame", 1));
    let start = value!(end.f, "load i64, ptr {slot}");
    let elapsed = end.arithmetic("sub", &now, &start);
    end.record(&format!("{region} time"), &elapsed);
    end.scope.digest = end.f.alloca(8, 8);
    for (position, &(buffer, ty)) in plan.results.iter().enumerate() {
        end.hash(region, plan.buffers[buffer].name(), |end| end.digest(ty, &format!("%r{position}")));
    }
    let described = value!(end.f, "icmp eq i64 {state}, {DESCRIBED}");
    end.f.continue_if(&described, "%done");
    for (position, parameter) in plan.parameters.iter().enumerate() {
        let slot = end.f.slot("%frame", FIRST_PARAMETER + position);
        let value = value!(end.f, "load {}, ptr {slot}", parameter.ty);
        end.bind_parameter(value);
    }
    end.bind_arrays();
    plan.digests.iter().for_each(|(name, walk)| end.hash(region, name, |end| end.node(walk)));
    end.f.flow_into("%done");
    let results = plan.results.iter().enumerate().map(|(position, &(_, ty))| format!("{} %r{position}", ty));
    finish(end, "end", results.collect());
}

impl Emitter<'_> {
    fn hash(&mut self, region: usize, name: &str, contents: impl FnOnce(&mut Self)) {
        emit!(self.f, "store i64 1, ptr {}", self.scope.digest);
        contents(self);
        let hash = value!(self.f, "load i64, ptr {}", self.scope.digest);
        self.record(&format!("{region} hash {}", name.escape_debug()), &hash);
    }
}

fn finish(mut emitter: Emitter, role: &str, mut arguments: Vec<String>) {
    emit!(emitter.f, "ret void");
    arguments.push("ptr %frame".into());
    let name = global(&format!("{}.{role}", emitter.unit.symbol));
    let text = emitter.f.finish(&format!("void {name}({}) noinline {}", arguments.join(", "), emitter.unit.attributes));
    emitter.module.define(&text);
}
