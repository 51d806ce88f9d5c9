//! Writes the function that stands for a region: its parameters, its guard, and its versions in order.

use crate::emitter::{Emitter, Unit};
use crate::kernel::Image;
use crate::passes::attributes_for;
use crate::text::{ModuleText, emit, global, value};
use polyopt_model::{
    Address, Buffer, Check, Cond, Index, NOWHERE, Node, PARAMETER_LIMIT, Sharing, Source, Spans, Type, Var, Version,
    WarmUp,
};

use std::ops::Range;

const CACHE_LINE: i64 = 64;
/// The size of `struct last_error` in runtime/support.c.
const ERROR_STATE_BYTES: i64 = 160;
/// The size of `struct workspace` in runtime/cpu/workspace.c.
const WORKSPACE_BYTES: i64 = 24;

/// Slots that escaped would keep LLVM from turning the caller's tail calls into jumps.
const RESULTS: &str = "ptr captures(none) %results";

/// What the program says about a region while it runs.
#[derive(Clone, Copy)]
pub struct Reporting<'a> {
    pub function: &'a str,
    pub trace: bool,
    /// Those of `--profile`.
    pub counters: Option<&'a str>,
    /// The region's number in the records of `--verify`.
    pub record_as: Option<usize>,
}

pub fn padded(bytes: &Index) -> Index {
    bytes.at_least(0).ceil_div(CACHE_LINE) * CACHE_LINE
}

/// The declarations of the values that the region is called with.
pub fn argument_list(unit: &Unit) -> Vec<String> {
    let arguments =
        unit.plan.parameters.iter().enumerate().filter(|(_, parameter)| parameter.source == Source::Argument);
    arguments.map(|(number, parameter)| format!("{} %p{number}", parameter.ty)).collect()
}

/// Defines `i1 symbol(arguments.., ptr results)`, which returns false if the original must run.
///
/// It is small enough to inline, so that a call with little work costs next to nothing. With `portable`
/// attributes for itself, it also asks the CPU for AVX2.
pub fn define_region(
    unit: &Unit,
    reporting: Reporting,
    portable: Option<&str>,
    images: &[Image],
    module: &mut ModuleText,
) {
    let versions = global(&format!("{}.versions", unit.symbol));
    let limits = unit.plan.sizes.as_ref().map(|sizes| format!("; new code runs {sizes}")).unwrap_or_default();
    let too_little_gain = format!("the original is expected to be as fast at these sizes{limits}");
    let mut front = Emitter::new(unit, module);
    let tested =
        unit.plan.worthwhile.vars().last().map_or(0, |&var| if let Var::Param(number) = var { number + 1 } else { 0 });
    front.evaluate_parameters(0..tested, "%unsafe");
    // LLVM then keeps what the call needs, such as saved registers, out of the original's way.
    let (worthwhile, is_rare) =
        (front.cond(&unit.plan.worthwhile), front.module.node("!\"branch_weights\", i32 1, i32 100"));
    emit!(front.f, "br i1 {worthwhile}, label %large, label %small, !prof {is_rare}");
    front.f.start("%large");
    if portable.is_some() {
        front.continue_unless("polyopt_v2_lacks_avx2", reporting, "this CPU has no AVX2", "%original");
    }
    front.evaluate_parameters(tested..unit.plan.parameters.len(), "%unsafe");
    unit.plan.warm_up.iter().for_each(|warm_up| front.count_until_warm(warm_up, "%cold"));
    let mut copies = Vec::new();
    for (parameter, name) in unit.plan.parameters.iter().zip(&mut front.scope.parameters) {
        let Some(bytes) = parameter.local_bytes else { continue };
        let copy = front.f.alloca(bytes, 16);
        copies.push((std::mem::replace(name, copy.clone()), copy, bytes));
    }
    copies.iter().for_each(|(local, copy, bytes)| front.copy_bytes(local, copy, *bytes));
    let typed = [front.typed_parameters(), vec!["ptr %results".into()]].concat();
    let done = value!(front.f, "call i1 {versions}({})", typed.join(", "));
    front.f.continue_if(&done, "%original");
    copies.iter().for_each(|(local, copy, bytes)| front.copy_bytes(copy, local, *bytes));
    emit!(front.f, "ret i1 true");
    for (label, reason) in [
        ("%unsafe", "a size is out of range"),
        ("%small", &too_little_gain),
        ("%cold", "there has been too little work so far to repay a first call"),
    ] {
        front.f.start(label);
        front.note(reporting, reason);
        emit!(front.f, "br label %original");
    }
    front.f.start("%original");
    front.announce(reporting, "original");
    // LLVM would merge the original's first tests into those above, and then know less about its loops.
    front.call("void", "llvm.sideeffect", &[]);
    emit!(front.f, "ret i1 false");
    let arguments = [argument_list(unit), vec![RESULTS.into()]].concat().join(", ");
    let text =
        front.f.finish(&format!("i1 {}({arguments}) {}", global(unit.symbol), portable.unwrap_or(unit.attributes)));
    module.define(&text);

    let mut body = Emitter::new(unit, module);
    (0..unit.plan.parameters.len()).for_each(|number| body.bind_parameter(format!("%p{number}")));
    // Of a local array that escaped here, LLVM would know less in the original loops.
    let write_back = unit.plan.offload().map(|(_, offload)| &offload.transfers.write_back);
    let mut bodies = unit.plan.versions.iter().map(|version| &version.body).chain(write_back);
    let keeps_pointers = bodies.any(|body| body.any_op(|op| op.ty == Type::Pointer));
    let lent = |typed: String| if keeps_pointers { typed } else { typed.replace("ptr ", "ptr captures(address) ") };
    let declared = Vec::from_iter(body.typed_parameters().into_iter().map(lent).chain([RESULTS.into()])).join(", ");
    let applies = Cond::any(unit.plan.versions.iter().map(|version| version.condition.clone()));
    if applies != unit.plan.worthwhile {
        let applies = body.cond(&applies);
        let fails = value!(body.f, "xor i1 {applies}, true");
        body.when(&fails, |body| body.note(reporting, &too_little_gain));
        body.f.continue_if(&applies, "%fail");
    }
    body.bind_arrays();
    body.bind_results();
    // A trap must find memory as the original leaves it, and its handler must run on the caller's thread.
    if unit.plan.versions.iter().any(|version| version.body.any_op(|op| op.ty.is_floating())) {
        body.continue_unless("polyopt_v2_traps", reporting, "floating-point exceptions trap", "%fail");
    }
    unit.plan.guard.iter().for_each(|check| body.require(check, reporting, "%fail"));
    body.scope.vars.retain(|var, _| matches!(var, Var::Param(_)));
    for version in &unit.plan.versions {
        let next = body.f.fresh("version");
        if version.condition != applies {
            let applies = body.cond(&version.condition);
            body.f.continue_if(&applies, &next);
        }
        let outer = body.scope.clone();
        match &version.offload {
            Some(offload) => {
                if version.body.any_op(|op| op.ty.is_floating()) {
                    let reason = "a device cannot round or flush to zero as the caller does";
                    body.continue_unless("polyopt_v2_has_own_mode", reporting, reason, &next);
                }
                body.offload(version, offload, images, reporting)
            }
            None => body.on_cpu(version, reporting),
        }
        body.scope = outer;
        body.f.flow_into(&next);
    }
    body.f.flow_into("%fail");
    emit!(body.f, "ret i1 false");
    let walks = unit.plan.guard.iter().flat_map(Check::walks);
    let all = Node::Block(walks.chain(unit.plan.versions.iter().map(|version| &version.body)).cloned().collect());
    let text =
        body.f.finish(&format!("internal i1 {versions}({declared}) {} {}", attributes_for(&all), unit.attributes));
    module.define(&text);
}

impl Emitter<'_> {
    /// Binds the next parameters, or goes to `otherwise` if one cannot be computed or read.
    pub fn evaluate_parameters(&mut self, numbers: Range<usize>, otherwise: &str) {
        for (number, parameter) in numbers.clone().zip(&self.unit.plan.parameters[numbers]) {
            let value = match &parameter.source {
                Source::Argument => format!("%p{number}"),
                Source::Derived(index) => {
                    let (value, fits) = self.checked(|emitter| emitter.index(index));
                    self.f.continue_if(&fits, otherwise);
                    value
                }
                Source::Loaded { base, offset, when, probe } => {
                    let is_safe = self.checked_cond(when);
                    let is_unsure = value!(self.f, "xor i1 {is_safe}, true");
                    self.when(&is_unsure, |emitter| {
                        let is_worth_it = emitter.checked_cond(probe);
                        emitter.f.continue_if(&is_worth_it, otherwise);
                        if !probe.is_false() {
                            let first = offset + Var::Param(*base);
                            let is_readable = emitter.is_readable(&[first.clone(), first + parameter.ty.bytes()]);
                            emitter.f.continue_if(&is_readable, otherwise);
                        }
                    });
                    let pointer = self.pointer_from(*base, offset);
                    value!(self.f, "load {}, ptr {pointer}, align 1", parameter.ty)
                }
                Source::Rows(_) => "null".into(),
                Source::Pitch => PARAMETER_LIMIT.to_string(),
            };
            // The original may never look at a value that is undefined; the guard always does.
            let value = value!(self.f, "freeze {} {value}", parameter.ty);
            self.bind_parameter(value);
        }
    }

    /// Threads may lose each other's counts, which only delays the end.
    pub fn count_until_warm(&mut self, WarmUp { work, needed }: &WarmUp, cold: &str) {
        let (counter, work) = (self.module.data("global", "i64 0"), self.index(work));
        let is_small = value!(self.f, "icmp ult i64 {work}, {needed}");
        self.when(&is_small, |emitter| {
            let so_far = value!(emitter.f, "load atomic i64, ptr {counter} monotonic, align 8");
            let was_cold = value!(emitter.f, "icmp slt i64 {so_far}, {needed}");
            emitter.when(&was_cold, |emitter| {
                let sum = emitter.arithmetic("add", &so_far, &work);
                emit!(emitter.f, "store atomic i64 {sum}, ptr {counter} monotonic, align 8");
                emitter.jump(cold);
            });
        });
    }

    fn copy_bytes(&mut self, from: &str, to: &str, bytes: i64) {
        let arguments = [format!("ptr {to}"), format!("ptr {from}"), format!("i64 {bytes}"), "i1 false".into()];
        self.call("void", "llvm.memcpy.p0.p0.i64", &arguments);
    }

    pub fn require(&mut self, check: &Check, reporting: Reporting, otherwise: &str) {
        let holds = self.passes(check);
        let fails = value!(self.f, "xor i1 {holds}, true");
        self.when(&fails, |emitter| emitter.note(reporting, &format!("it is not so that {}", check.meaning)));
        self.f.continue_if(&holds, otherwise);
    }

    /// Whether a check of the guard passes.
    pub fn passes(&mut self, check: &Check) -> String {
        for inspection in &check.inspections {
            let reach = self.f.frame(&[format!("i64 {NOWHERE}"), format!("i64 {}", -NOWHERE)]);
            self.scope.buffers.insert(inspection.buffer, (reach.clone(), "0".into()));
            self.node(&inspection.walk);
            for (position, var) in [inspection.first, inspection.end].into_iter().enumerate() {
                let slot = self.f.slot(&reach, position);
                let value = value!(self.f, "load i64, ptr {slot}");
                self.scope.vars.insert(var, value);
            }
        }
        check.spans.iter().for_each(|spans| self.sort_spans(spans));
        let holds = self.checked_cond(&check.cond);
        let Some(ends) = &check.probe else { return holds };
        let is_readable = self.is_readable(ends);
        value!(self.f, "and i1 {holds}, {is_readable}")
    }

    /// Of the memory from one address up to another.
    fn is_readable(&mut self, ends: &[Index; 2]) -> String {
        let arguments = ends.each_ref().map(|end| format!("i64 {}", self.index(end)));
        let answer = self.call("i64", "polyopt_v2_is_readable", &arguments);
        value!(self.f, "icmp ne i64 {answer}, 0")
    }

    /// Without memory for them, they count as overlapping.
    fn sort_spans(&mut self, spans: &Spans) {
        let ([refused, done], errno) =
            (["refused", "done"].map(|hint| self.f.fresh(hint)), self.call("ptr", "polyopt_v1_errno", &[]));
        let saved = value!(self.f, "load i32, ptr {errno}");
        let Some((workspace, start)) = self.allocate(&spans.walk, None, &refused) else { return };
        self.node(&spans.walk);
        let arguments = [
            format!("ptr {start}"),
            format!("i64 {}", self.index(&spans.count)),
            format!("i64 {}", u8::from(spans.probes)),
        ];
        let answer = self.call("i64", "polyopt_v2_are_apart", &arguments);
        self.call("void", "polyopt_v2_release", &[workspace]);
        self.scope.buffers.remove(&spans.buffer);
        let sorted = self.f.block.clone();
        emit!(self.f, "br label {done}");
        self.f.start(&refused);
        self.f.flow_into(&done);
        let answer = value!(self.f, "phi i64 [{answer}, {sorted}], [0, {refused}]");
        emit!(self.f, "store i32 {saved}, ptr {errno}");
        self.scope.vars.insert(spans.are_apart, answer);
    }

    pub fn bind_arrays(&mut self) {
        for (buffer, kind) in self.unit.plan.buffers.iter().enumerate() {
            if let Buffer::Memory { base, .. } = kind {
                self.scope.buffers.insert(buffer, (self.scope.parameters[*base].clone(), "0".into()));
            }
        }
    }

    fn bind_results(&mut self) {
        let buffers = self.unit.plan.results.iter().map(|result| &result.0).chain(&self.unit.plan.resumed);
        for (position, &buffer) in buffers.enumerate() {
            let slot = self.f.slot("%results", position);
            self.scope.buffers.insert(buffer, (slot, "0".into()));
        }
    }

    fn trace(&mut self, reporting: Reporting, line: &str) {
        if reporting.trace {
            let text = self.module.string(line.as_bytes());
            self.call("void", "polyopt_v1_trace", &[format!("ptr {text}"), format!("i64 {}", line.len())]);
        }
    }

    fn count(&mut self, reporting: Reporting, event: &str) {
        if let Some(counters) = reporting.counters {
            let text = self.module.string(event.as_bytes());
            self.call("void", "polyopt_v2_profile_count", &[format!("ptr {counters}"), format!("ptr {text}")]);
        }
    }

    /// Says why a version was passed over.
    pub fn note(&mut self, reporting: Reporting, reason: &str) {
        self.count(reporting, &format!("passed over: {reason}\n"));
        self.trace(reporting, &format!("polyopt: note: {}: {reason}\n", reporting.function));
    }

    /// Goes to `otherwise` if a test of the runtime finds an obstacle.
    fn continue_unless(&mut self, test: &str, reporting: Reporting, obstacle: &str, otherwise: &str) {
        let answer = self.call("i32", test, &[]);
        let [is_found, is_clear] = ["ne", "eq"].map(|relation| value!(self.f, "icmp {relation} i32 {answer}, 0"));
        self.when(&is_found, |emitter| emitter.note(reporting, obstacle));
        self.f.continue_if(&is_clear, otherwise);
    }

    /// Says which version runs.
    pub fn announce(&mut self, reporting: Reporting, version: &str) {
        self.count(reporting, &format!("ran: {version}\n"));
        self.trace(reporting, &format!("polyopt: {}: {version}\n", reporting.function));
        reporting.record_as.into_iter().for_each(|region| self.record(&format!("{region} ran {version}"), "0"));
    }

    pub fn record(&mut self, label: &str, value: &str) {
        let label = self.module.string(label.as_bytes());
        self.call("void", "polyopt_v1_record", &[format!("ptr {label}"), format!("i64 {value}")]);
    }

    /// Returns from the function on success.
    fn on_cpu(&mut self, version: &Version, reporting: Reporting) {
        let [refused, passed] = ["refused", "passed"].map(|hint| self.f.fresh(hint));
        let errno = self.call("ptr", "polyopt_v1_errno", &[]);
        let saved = value!(self.f, "load i32, ptr {errno}");
        self.scope.errors = self.f.alloca(ERROR_STATE_BYTES, 8);
        emit!(self.f, "store i64 0, ptr {}", self.scope.errors);

        let team = match &version.body {
            Node::Team { threads, shares, size, is_needed, .. } => {
                let arguments = [format!("i64 {}", self.index(shares)), format!("i64 {}", threads.unwrap_or(0))];
                let count = self.call("i64", "polyopt_v2_team_size", &arguments);
                if *is_needed {
                    let [is_alone, has_help] =
                        ["sle", "sgt"].map(|relation| value!(self.f, "icmp {relation} i64 {count}, 1"));
                    self.when(&is_alone, |emitter| emitter.note(reporting, "it would get only one thread"));
                    self.f.continue_if(&has_help, &passed);
                }
                self.scope.vars.insert(*size, count.clone());
                Some((count, arguments[1].clone()))
            }
            _ => None,
        };
        let workspace = self.allocate(&version.body, team.as_ref().map(|team| team.0.as_str()), &refused);
        if let Some(((size, fixed), (_, start))) = team.clone().zip(workspace.as_ref()) {
            self.scope.team =
                self.call("ptr", "polyopt_v2_begin_team", &[format!("ptr {start}"), format!("i64 {size}"), fixed]);
        }
        self.announce(reporting, "cpu");
        self.reserve_stack(&version.body);
        let may_abandon = version.body.any(|node| matches!(node, Node::Abandon));
        if team.is_none() {
            self.scope.team = "null".into();
        }
        if may_abandon {
            (self.scope.checkpoint, self.scope.abandon) = (self.f.alloca(16, 8), self.f.fresh("abandon"));
        }
        self.node(&version.body);
        let end = |emitter: &mut Self, errors: String| {
            if team.is_some() {
                emitter.call("void", "polyopt_v2_end_team", &[format!("ptr {}", emitter.scope.team)]);
            }
            if let Some((workspace, _)) = &workspace {
                emitter.call("void", "polyopt_v2_release", std::slice::from_ref(workspace));
            }
            let code = value!(emitter.f, "load i32, ptr {errors}");
            let none = value!(emitter.f, "icmp eq i32 {code}, 0");
            let last = value!(emitter.f, "select i1 {none}, i32 {saved}, i32 {code}");
            emit!(emitter.f, "store i32 {last}, ptr {errno}");
        };
        end(self, self.scope.errors.clone());
        emit!(self.f, "ret i1 true");
        if may_abandon {
            self.f.start(&self.scope.abandon.clone());
            end(self, self.scope.checkpoint.clone());
            let flags = self.f.slot(&self.scope.checkpoint, 1);
            self.call("i32", "polyopt_v2_restore_flags", &[format!("ptr {flags}")]);
            self.note(reporting, "its data leads to an exit, so the original takes over");
            emit!(self.f, "ret i1 false");
        }
        self.f.start(&refused);
        self.note(reporting, "there is no memory for its buffers");
        self.f.flow_into(&passed);
        emit!(self.f, "store i32 {saved}, ptr {errno}");
    }

    /// Keeps the error in the first slot, and the flags in the second.
    pub fn checkpoint(&mut self) {
        let (code, flags) =
            (value!(self.f, "load i32, ptr {}", self.scope.errors), self.f.slot(&self.scope.checkpoint, 1));
        emit!(self.f, "store i32 {code}, ptr {}", self.scope.checkpoint);
        self.call("void", "polyopt_v2_save_team_flags", &[format!("ptr {}", self.scope.team), format!("ptr {flags}")]);
    }

    /// Carves the heap buffers of a body out of one block, behind the state of a team of this size.
    /// Returns the workspace, with its type, and the start of the block.
    fn allocate(&mut self, body: &Node, team: Option<&str>, otherwise: &str) -> Option<(String, String)> {
        let heap = body.buffers().into_iter().filter_map(|buffer| match &self.unit.plan.buffers[buffer] {
            Buffer::Heap { bytes, sharing, .. } => Some((buffer, bytes, *sharing)),
            _ => None,
        });
        let heap: Vec<_> = heap.collect();
        if heap.is_empty() && team.is_none() {
            return None;
        }
        let (threads, team_bytes) = match team {
            Some(size) => (size, self.call("i64", "polyopt_v2_team_bytes", &[format!("i64 {size}")])),
            None => ("1", "0".into()),
        };
        let ((starts, total), fits) = self.checked(|emitter| {
            let (mut starts, mut total) = (Vec::new(), team_bytes);
            for (_, bytes, sharing) in &heap {
                let each = emitter.index(&padded(bytes));
                let all = emitter.arithmetic("mul", &each, if *sharing == Sharing::PerThread { threads } else { "1" });
                starts.push(total.clone());
                total = emitter.arithmetic("add", &total, &all);
            }
            (starts, total)
        });
        self.f.continue_if(&fits, otherwise);
        let workspace = format!("ptr {}", self.f.alloca(WORKSPACE_BYTES, 8));
        let block = self.call("ptr", "polyopt_v2_acquire", &[workspace.clone(), format!("i64 {total}")]);
        let succeeded = value!(self.f, "icmp ne ptr {block}, null");
        self.f.continue_if(&succeeded, otherwise);

        for ((buffer, ..), start) in heap.into_iter().zip(starts) {
            let pointer = value!(self.f, "getelementptr i8, ptr {block}, i64 {start}");
            self.scope.buffers.insert(buffer, (pointer, "0".into()));
        }
        Some((workspace, block))
    }

    /// The address of a byte of a buffer on the host, with its type.
    pub fn host_pointer(&mut self, buffer: usize, offset: &Index) -> String {
        self.pointer(&Address { buffer, offset: offset.clone() }, None)
    }
}
