//! Writes a plan's tasks as functions, and the calls of runtime/cpu/tasks.c that run them.

use crate::emitter::Emitter;
use crate::passes::attributes_for;
use crate::text::{emit, global, value};
use polyopt_model::{Address, Buffer, Index, Node, Sharing, Tasks};

impl Emitter<'_> {
    fn team(&self) -> String {
        format!("ptr {}", self.scope.team)
    }

    pub fn work_alone(&mut self, work: &Index) {
        let arguments = [self.team(), format!("i64 {}", self.index(work))];
        self.call("void", "polyopt_v2_work_alone", &arguments);
    }

    pub fn await_task(&mut self, counter: &Address, value: &Index) {
        let (counter, value) = (self.pointer(counter, None), format!("i64 {}", self.index(value)));
        self.call("void", "polyopt_v2_await", &[self.team(), format!("i64 {}", self.scope.thread), counter, value]);
    }

    pub fn signal(&mut self, counter: &Address, value: &Index) {
        let arguments = [self.team(), self.pointer(counter, None), format!("i64 {}", self.index(value))];
        self.call("void", "polyopt_v2_signal", &arguments);
    }

    pub fn tasks(&mut self, tasks: &Tasks) {
        let repeated = &tasks.repeated;
        let is_shared = |buffer: &usize| !matches!(self.unit.plan.buffers[*buffer], Buffer::Stack { .. });
        let buffers: Vec<usize> = self.scope.buffers.keys().copied().filter(is_shared).collect();
        let mut captured = self.typed_parameters();
        captured.extend(self.locals().iter().map(|(_, name)| format!("i64 {name}")));
        captured.extend(buffers.iter().map(|buffer| format!("ptr {}", self.scope.buffers[buffer].0)));
        captured.extend([format!("ptr {}", self.scope.errors), self.team()]);

        let (function, frame) = (self.define_task_function(tasks, &buffers), self.f.shared_frame(&captured));
        let count = self.index(&((&repeated.last - &repeated.first).floor_div(repeated.step) + 1));
        let numbers = [count, self.index(&tasks.work), i64::from(tasks.is_ordered).to_string()];
        let pointers = [self.team(), format!("ptr {function}"), format!("ptr {frame}")];
        self.call("void", "polyopt_v2_run_tasks", &[pointers, numbers.map(|number| format!("i64 {number}"))].concat());
    }

    /// Its frame holds the parameters, the variables in scope, these buffers, the errors and the team.
    fn define_task_function(&mut self, Tasks { repeated, .. }: &Tasks, buffers: &[usize]) -> String {
        let (unit, locals) = (self.unit, self.locals());
        let name = global(&format!("{}.tasks{}", unit.symbol, &self.f.fresh("")[1..]));
        let mut task = Emitter::new(unit, self.module);
        let mut position = 0;
        let mut next = |task: &mut Emitter, ty: &str| {
            let slot = task.f.slot("%frame", position);
            position += 1;
            value!(task.f, "load {ty}, ptr {slot}")
        };
        for parameter in &unit.plan.parameters {
            let value = next(&mut task, &parameter.ty.to_string());
            task.bind_parameter(value);
        }
        for (var, _) in locals {
            let value = next(&mut task, "i64");
            task.scope.vars.insert(var, value);
        }
        for &buffer in buffers {
            let mut pointer = next(&mut task, "ptr");
            if let Buffer::Heap { bytes, sharing: Sharing::PerThread, .. } = &unit.plan.buffers[buffer] {
                let each = task.index(&crate::region::padded(bytes));
                let before = task.arithmetic("mul", &each, "%member");
                pointer = value!(task.f, "getelementptr i8, ptr {pointer}, i64 {before}");
            }
            task.scope.buffers.insert(buffer, (pointer, "0".into()));
        }
        (task.scope.errors, task.scope.team) = (next(&mut task, "ptr"), next(&mut task, "ptr"));
        task.scope.thread = "%member".into();
        task.reserve_stack(&repeated.body);

        let (start, last) = (task.index(&repeated.first), task.arithmetic("sub", "%end", "1"));
        let [first, last] = ["%first", &last].map(|number| {
            let skipped = task.arithmetic("mul", number, &repeated.step.to_string());
            task.arithmetic("add", &start, &skipped)
        });
        task.count_once_or_more(repeated, [&first, &last], |task| task.node(&repeated.body));
        emit!(task.f, "ret void");
        let attributes = format!("{} {}", attributes_for(&Node::Loop(Box::new(repeated.clone()))), unit.attributes);
        let head = format!("internal void {name}(ptr %frame, i64 %first, i64 %end, i64 %member) {attributes}");
        let text = task.f.finish(&head);
        self.module.define(&text);
        name
    }
}
