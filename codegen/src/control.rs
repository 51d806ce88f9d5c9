//! Writes a plan's loops, conditions and thread teams. Threads go through the GOMP entry points.

use crate::emitter::Emitter;

use crate::text::{emit, global, value};
use polyopt_model::{Backend, Buffer, Cond, Loop, LoopKind, Node, Sharing, Var};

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
            Node::Loop(repeated) => self.repeat(repeated),
            Node::If(cond, then, otherwise) => {
                let (cond, other, after) = (self.cond(cond), self.f.fresh("else"), self.f.fresh("after"));
                self.f.continue_if(&cond, &other);
                self.node(then);
                emit!(self.f, "br label {after}");
                self.f.start(&other);
                self.node(otherwise);
                self.f.flow_into(&after);
            }
            Node::Run(computation, lanes) => self.run(computation, *lanes),
            Node::Prefetch(address) => {
                let pointer = self.pointer(address, None);
                self.call("void", "llvm.prefetch.p0", &[pointer, "i32 0".into(), "i32 3".into(), "i32 1".into()]);
            }
            Node::Team { threads, when, size, body } => self.team(*threads, when, *size, body),
            Node::Single(body) => {
                let is_first = value!(self.f, "icmp eq i64 {}, 0", self.thread().0);
                self.when(&is_first, |emitter| emitter.node(body));
            }
            Node::Barrier if self.device.is_some() => self.block_barrier(),
            Node::Barrier => self.in_company(|emitter| drop(emitter.call("void", "GOMP_barrier", &[]))),
            Node::Await(counter, value) | Node::Signal(counter, value) => {
                let arguments = [self.pointer(counter, None), format!("i64 {}", self.index(value))];
                let name = if matches!(node, Node::Await(..)) { "polyopt_v1_await" } else { "polyopt_v1_signal" };
                self.call("void", name, &arguments);
            }
            Node::Launch(launch) => self.launch(launch),
        }
    }

    fn thread(&self) -> (String, String) {
        self.scope.thread.clone().unwrap_or(("0".into(), "1".into()))
    }

    /// A team of one stays away from the OpenMP runtime, whose calls would bind to a team of the caller's.
    fn in_company(&mut self, body: impl FnOnce(&mut Self)) {
        let has_company = value!(self.f, "icmp sgt i64 {}, 1", self.thread().1);
        self.when(&has_company, body);
    }

    /// What a function of the OpenMP runtime returns, or `alone` in a team of one.
    fn ask_runtime(&mut self, ty: &str, function: &str, arguments: &[String], alone: i64) -> String {
        let answer = self.f.alloca(8, 8);
        emit!(self.f, "store {ty} {alone}, ptr {answer}");
        self.in_company(|emitter| {
            let returned = emitter.call(ty, function, arguments);
            emit!(emitter.f, "store {ty} {returned}, ptr {answer}");
        });
        value!(self.f, "load {ty}, ptr {answer}")
    }

    fn repeat(&mut self, repeated: &Loop) {
        let (first, last, step) = (self.index(&repeated.first), self.index(&repeated.last), repeated.step.to_string());
        match repeated.kind {
            LoopKind::Sequential | LoopKind::Unrolled(_) => self.count(repeated, &first, &last),

            LoopKind::SharedEvenly => {
                let (thread, threads) = self.thread();
                let trips = self.index(&((&repeated.last - &repeated.first).floor_div(repeated.step) + 1).at_least(0));
                let next = self.arithmetic("add", &thread, "1");
                let [start, end] = [thread, next].map(|number| {
                    let share = self.arithmetic("mul", &trips, &number);
                    let before = value!(self.f, "udiv i64 {share}, {threads}");
                    let skipped = self.arithmetic("mul", &before, &step);
                    self.arithmetic("add", &first, &skipped)
                });
                let last = self.arithmetic("sub", &end, "1");
                self.count(repeated, &start, &last);
            }
            LoopKind::SharedInTurn => {
                let (thread, threads) = self.thread();
                let [skipped, step] = [thread, threads].map(|count| self.arithmetic("mul", &count, &step));
                let first = self.arithmetic("add", &first, &skipped);
                self.count_by(repeated, &first, &last, &step);
            }
            LoopKind::SharedOnDemand => {
                let [start, end] = [(); 2].map(|()| format!("ptr {}", self.f.alloca(8, 8)));
                let past = self.arithmetic("add", &last, "1");
                let bounds = [&first, &past, &step, "1"].map(|bound| format!("i64 {bound}"));
                emit!(self.f, "store i64 {first}, {start}");
                emit!(self.f, "store i64 {past}, {end}");
                let arguments = [&bounds[..], &[start.clone(), end.clone()]].concat();
                let got = self.ask_runtime("i8", "GOMP_loop_dynamic_start", &arguments, 1);
                let (before, head, back, done, again) = (
                    self.f.block.clone(),
                    self.f.fresh("claim"),
                    self.f.fresh("next"),
                    self.f.fresh("done"),
                    self.f.fresh("v"),
                );
                self.f.flow_into(&head);
                let claimed = value!(self.f, "phi i8 [{got}, {before}], [{again}, {back}]");
                let has_work = value!(self.f, "trunc i8 {claimed} to i1");
                self.f.continue_if(&has_work, &done);
                let (from, to) = (value!(self.f, "load i64, {start}"), value!(self.f, "load i64, {end}"));
                let last = self.arithmetic("sub", &to, "1");
                self.count(repeated, &from, &last);
                let got = self.ask_runtime("i8", "GOMP_loop_dynamic_next", &[start, end], 0);
                self.f.flow_into(&back);
                emit!(self.f, "{again} = add i8 {got}, 0");
                emit!(self.f, "br label {head}");
                self.f.start(&done);
                self.in_company(|emitter| drop(emitter.call("void", "GOMP_loop_end_nowait", &[])));
            }
        }
    }

    fn count(&mut self, repeated: &Loop, first: &str, last: &str) {
        self.count_by(repeated, first, last, &repeated.step.to_string());
    }

    fn count_by(&mut self, repeated: &Loop, first: &str, last: &str, step: &str) {
        let runs = value!(self.f, "icmp sle i64 {first}, {last}");
        self.when(&runs, |emitter| {
            emitter.count_once_or_more(repeated, [first, last, step], |emitter| emitter.node(&repeated.body))
        });
    }

    pub fn count_once_or_more(
        &mut self,
        repeated: &Loop,
        [first, last, step]: [&str; 3],
        body: impl FnOnce(&mut Self),
    ) {
        let [head, latch, done, current, next] = ["loop", "latch", "done", "i", "next"].map(|hint| self.f.fresh(hint));
        let before = self.f.block.clone();
        self.f.flow_into(&head);
        emit!(self.f, "{current} = phi i64 [{first}, {before}], [{next}, {latch}]");
        let outer = self.scope.vars.clone();
        self.scope.vars.insert(repeated.var, current.clone());
        body(self);
        self.scope.vars = outer;
        self.f.flow_into(&latch);
        emit!(self.f, "{next} = add nsw i64 {current}, {step}");
        let again = value!(self.f, "icmp sle i64 {next}, {last}");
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

    /// How many threads a team asks for, as a 64-bit integer.
    pub fn team_size(&mut self, threads: Option<i64>, when: &Cond) -> String {
        let wanted = threads.map(|threads| threads.to_string()).unwrap_or_else(|| {
            let most = self.call("i32", "omp_get_max_threads", &[]);
            value!(self.f, "sext i32 {most} to i64")
        });
        let pays = self.cond(when);
        value!(self.f, "select i1 {pays}, i64 {wanted}, i64 1")
    }

    pub fn stack_address_space(&self) -> u32 {
        if self.device == Some(Backend::Hip) { 5 } else { 0 }
    }

    /// Gives the stack buffers of a node their place in the current function.
    pub fn reserve_stack(&mut self, node: &Node) {
        for buffer in node.buffers() {
            if let Buffer::Stack { bytes, .. } = self.unit.plan.buffers[buffer] {
                let pointer = self.f.alloca_in(self.stack_address_space(), bytes, 64);
                self.scope.buffers.insert(buffer, (pointer, "0".into()));
            }
        }
    }

    fn team(&mut self, threads: Option<i64>, when: &Cond, size: Var, body: &Node) {
        let (unit, locals) = (self.unit, self.locals());
        let is_shared = |buffer: &usize| !matches!(unit.plan.buffers[*buffer], Buffer::Stack { .. });
        let buffers: Vec<usize> = self.scope.buffers.keys().copied().filter(is_shared).collect();
        let wanted = self.team_size(threads, when);
        let mut captured = vec![format!("i64 {wanted}")];
        captured.extend(self.typed_parameters());
        captured.extend(locals.iter().map(|(_, name)| format!("i64 {name}")));
        captured.extend(buffers.iter().map(|buffer| format!("ptr {}", self.scope.buffers[buffer].0)));
        captured.push(format!("ptr {}", self.scope.errors));

        let name = global(&format!("{}.team{}", unit.symbol, &self.f.fresh("")[1..]));
        let mut member = Emitter::new(unit, self.module);
        let mut position = 0;
        let mut next = |member: &mut Emitter, ty: &str| {
            let slot = member.f.slot("%frame", position);
            position += 1;
            value!(member.f, "load {ty}, ptr {slot}")
        };
        member.scope.thread = Some(("0".into(), next(&mut member, "i64")));
        let [thread, count] = [("omp_get_thread_num", 0), ("omp_get_num_threads", 1)].map(|(query, alone)| {
            let narrow = member.ask_runtime("i32", query, &[], alone);
            value!(member.f, "zext i32 {narrow} to i64")
        });
        for parameter in &unit.plan.parameters {
            let value = next(&mut member, &parameter.ty.to_string());
            member.bind_parameter(value);
        }
        for (var, _) in locals {
            let value = next(&mut member, "i64");
            member.scope.vars.insert(var, value);
        }
        for buffer in buffers {
            let mut pointer = next(&mut member, "ptr");
            if let Buffer::Heap { bytes, sharing: Sharing::PerThread, .. } = &unit.plan.buffers[buffer] {
                let each = member.index(&crate::region::padded(bytes));
                let before = member.arithmetic("mul", &each, &thread);
                pointer = value!(member.f, "getelementptr i8, ptr {pointer}, i64 {before}");
            }
            member.scope.buffers.insert(buffer, (pointer, "0".into()));
        }
        member.scope.errors = next(&mut member, "ptr");
        member.scope.vars.insert(size, count.clone());
        member.scope.thread = Some((thread, count));
        member.reserve_stack(body);
        member.node(body);
        emit!(member.f, "ret void");
        let text = member.f.finish(&format!("internal void {name}(ptr %frame) {}", unit.attributes));
        self.module.define(&text);

        let frame = self.f.frame(&captured);
        let [is_alone, has_company] = ["sle", "sgt"].map(|test| value!(self.f, "icmp {test} i64 {wanted}, 1"));
        self.when(&is_alone, |emitter| emit!(emitter.f, "call void {name}(ptr {frame}) noinline"));
        self.module.declare("void @GOMP_parallel(ptr, ptr, i32, i32)".into());
        self.when(&has_company, |emitter| {
            let wanted = value!(emitter.f, "trunc i64 {wanted} to i32");
            emit!(emitter.f, "call void @GOMP_parallel(ptr {name}, ptr {frame}, i32 {wanted}, i32 0)");
        });
    }
}
