//! Writes a plan's loops and conditions.

use crate::emitter::Emitter;
use crate::text::{emit, value};
use polyopt_model::{Backend, Buffer, Loop, LoopKind, Node};
use std::collections::BTreeSet;

/// LLVM gives each row a pointer that it steps along, even where that spills them. More rows share a hidden counter.
const MAX_STEPPED_POINTERS: usize = 6;

impl Emitter<'_> {
    pub fn node(&mut self, node: &Node) {
        match node {
            Node::Block(nodes) => {
                let outer = self.scope.vars.clone();
                nodes.iter().for_each(|node| self.node(node));
                self.scope.vars = outer;
            }
            Node::Let(var, index) => {
                let value = self.index(index);
                self.scope.vars.insert(*var, value);
            }
            Node::Loop(repeated) => {
                let (first, last) = (self.index(&repeated.first), self.index(&repeated.last));
                let runs = value!(self.f, "icmp sle i64 {first}, {last}");
                self.when(&runs, |emitter| {
                    emitter.count_once_or_more(repeated, [&first, &last], |emitter| emitter.node(&repeated.body))
                });
            }
            Node::If(cond, then, otherwise) => {
                let cond = self.cond(cond);
                self.either(&cond, then, otherwise);
            }
            Node::SaveFlags(saved) => {
                let saved = self.pointer(saved, None);
                self.call("void", "polyopt_v2_save_flags", &[saved]);
            }
            Node::RestoreFlags(saved, raised, otherwise) => {
                let saved = self.pointer(saved, None);
                let cleared = self.call("i32", "polyopt_v2_restore_flags", &[saved]);
                let cleared = value!(self.f, "icmp ne i32 {cleared}, 0");
                self.either(&cleared, raised, otherwise);
            }
            Node::Run(computation, lanes) => self.run(computation, *lanes),
            Node::When(when) => {
                let holds = self.holds(when);
                self.either(&holds, &when.then, &when.otherwise);
            }
            Node::Break => self.jump(&self.scope.loop_exit.clone()),
            Node::Checkpoint => self.checkpoint(),
            Node::Abandon => self.jump(&self.scope.abandon.clone()),
            Node::Prefetch(address) => {
                let pointer = self.pointer(address, None);
                self.call("void", "llvm.prefetch.p0", &[pointer, "i32 0".into(), "i32 3".into(), "i32 1".into()]);
            }
            Node::Team { body, .. } => self.node(body),
            Node::Procedure(starts, body) => self.procedure(starts, body),
            Node::Tasks(tasks) => self.tasks(tasks),
            Node::WorkAlone(work) => self.work_alone(work),
            Node::Await(counter, value) => self.await_task(counter, value),
            Node::Signal(counter, value) => self.signal(counter, value),
            Node::Single(body) => {
                let is_first = value!(self.f, "icmp eq i64 {}, 0", self.scope.thread);
                self.when(&is_first, |emitter| emitter.node(body));
            }
            Node::Download(copy) => self.download(*copy),
            Node::Barrier => self.block_barrier(),
            Node::Launch(launch) => self.launch(launch),
        }
    }

    pub fn jump(&mut self, label: &str) {
        let unreached = self.f.fresh("unreached");
        emit!(self.f, "br label {label}");
        self.f.start(&unreached);
    }

    fn either(&mut self, cond: &str, then: &Node, otherwise: &Node) {
        let (other, after) = (self.f.fresh("else"), self.f.fresh("after"));
        self.f.continue_if(cond, &other);
        self.node(then);
        emit!(self.f, "br label {after}");
        self.f.start(&other);
        self.node(otherwise);
        self.f.flow_into(&after);
    }

    pub fn count_once_or_more(&mut self, repeated: &Loop, [first, last]: [&str; 2], body: impl FnOnce(&mut Self)) {
        let [head, latch, done, current, next] = ["loop", "latch", "done", "i", "next"].map(|hint| self.f.fresh(hint));
        // Unrolling a loop with longer steps would take LLVM 128-bit arithmetic.
        let is_counted = repeated.step > 1 && matches!(repeated.kind, LoopKind::Unrolled(2..));
        let (start, end, step) = match is_counted {
            true => {
                let span = value!(self.f, "sub nsw i64 {last}, {first}");
                ("0", value!(self.f, "udiv i64 {span}, {}", repeated.step), 1)
            }
            false => (first, last.into(), repeated.step),
        };
        let before = self.f.block.clone();
        self.f.flow_into(&head);
        emit!(self.f, "{current} = phi i64 [{start}, {before}], [{next}, {latch}]");
        let mut counter = current.clone();
        if is_counted {
            let distance = value!(self.f, "mul nsw i64 {current}, {}", repeated.step);
            counter = value!(self.f, "add nsw i64 {first}, {distance}");
        }
        let outer = self.scope.vars.clone();
        let is_final =
            self.device.is_none() && matches!(repeated.kind, LoopKind::Unrolled(_)) && repeated.body.loop_depth() == 0;
        self.scope.fixed = is_final.then(|| outer.keys().copied().collect());
        if is_final && repeated.kind == LoopKind::Unrolled(1) && self.streams(repeated) > MAX_STEPPED_POINTERS {
            counter = self.opaque_integer(&counter);
        }
        self.scope.vars.insert(repeated.var, counter);
        let outer_exit = std::mem::replace(&mut self.scope.loop_exit, done.clone());
        body(self);
        (self.scope.vars, self.scope.fixed, self.scope.loop_exit) = (outer, None, outer_exit);
        self.f.flow_into(&latch);
        emit!(self.f, "{next} = add nsw i64 {current}, {step}");
        let again = value!(self.f, "icmp sle i64 {next}, {end}");
        let hints = match repeated.kind {
            LoopKind::Unrolled(times) => {
                let unrolling = if times > 1 {
                    format!("!\"llvm.loop.unroll.count\", i32 {times}")
                } else {
                    "!\"llvm.loop.unroll.disable\"".into()
                };
                format!(", !llvm.loop {}", self.module.loop_node(&["!\"llvm.loop.isvectorized\", i32 1", &unrolling]))
            }
            _ => String::new(),
        };
        emit!(self.f, "br i1 {again}, label {head}, label {done}{hints}");
        self.f.start(&done);
    }

    /// The rows that a loop walks along, as far as no constant tells them apart.
    fn streams(&self, repeated: &Loop) -> usize {
        let mut rows = BTreeSet::new();
        repeated.body.walk(&mut |node| {
            let places = node.computation().into_iter().flat_map(|own| own.accesses()).map(|(_, address)| address);
            let walked = places.filter(|address| matches!(address.offset.slope(repeated.var), Some(1 | 2 | 4 | 8)));
            let walked =
                walked.filter(|address| !matches!(self.unit.plan.buffers[address.buffer], Buffer::Stack { .. }));
            rows.extend(walked.map(|address| (address.buffer, &address.offset - address.offset.constant_term())));
        });
        rows.len()
    }

    pub fn stack_address_space(&self) -> u32 {
        if self.device == Some(Backend::Hip) { 5 } else { 0 }
    }

    /// Gives the stack buffers of a node their place in the current function.
    pub fn reserve_stack(&mut self, node: &Node) {
        for buffer in node.buffers_outside_tasks() {
            if let Buffer::Stack { bytes, .. } = self.unit.plan.buffers[buffer]
                && self.scope.starts.iter().all(|start| start.0.buffer != buffer)
            {
                let pointer = self.f.alloca_in(self.stack_address_space(), bytes, 64);
                self.scope.buffers.insert(buffer, (pointer, "0".into()));
            }
        }
    }
}
