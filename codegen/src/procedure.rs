//! Writes part of a plan as a function. Parts that come out alike share one, which LLVM then compiles once.

use crate::emitter::Emitter;
use crate::passes::attributes_for;
use crate::text::{emit, global, value};
use polyopt_model::{Address, Index, Node};

/// Stands on either side of the number of a caller's value, until it is known which ones the body uses.
const MARK: char = '\0';

impl Emitter<'_> {
    pub fn procedure(&mut self, starts: &[Address], body: &Node) {
        let pointers = Vec::from_iter(starts.iter().map(|start| self.pointer(start, None)));
        let (mut scope, mut offered) = (self.scope.clone(), Vec::new());
        let mut offer = |typed: String| {
            offered.push(typed);
            format!("{MARK}{}{MARK}", offered.len() - 1)
        };
        scope.starts = starts.iter().cloned().zip(pointers.into_iter().map(&mut offer)).collect();
        scope.parameters = self.typed_parameters().into_iter().map(&mut offer).collect();
        scope.vars.values_mut().for_each(|value| *value = offer(format!("i64 {value}")));
        for pointer in scope.buffers.values_mut().map(|buffer| &mut buffer.0).chain([&mut scope.errors]) {
            *pointer = offer(format!("ptr {pointer}"));
        }
        let mut callee = Emitter::new(self.unit, self.module);
        callee.scope = scope;
        callee.reserve_stack(body);
        callee.node(body);
        emit!(callee.f, "ret void");

        let (text, used) = with_numbered_arguments(&callee.f.into_body());
        let arguments = Vec::from_iter(used.into_iter().map(|number| offered[number].as_str()));
        let declare =
            |(position, typed): (usize, &&str)| format!("{} %a{position}", typed.split(' ').next().unwrap_or_default());
        let declared = Vec::from_iter(arguments.iter().enumerate().map(declare)).join(", ");
        let attributes = attributes_for(body);
        let call = |emitter: &mut Self, cpu: &str| {
            let name = emitter.define_once(&format!("({declared}) {attributes} {cpu} {text}"));
            emit!(emitter.f, "call void {name}({})", arguments.join(", "));
        };
        let fills_avx512 = |node: &Node| match node {
            Node::Run(computation, Some(lanes)) => {
                computation.stores().any(|(op, _)| op.ty.bytes() * lanes.count >= 64)
            }
            _ => false,
        };
        let Some(widest) = self.unit.with_avx512.filter(|_| body.any(fills_avx512)) else {
            return call(self, self.unit.attributes);
        };
        let answer = self.call("i32", "polyopt_v2_has_avx512", &[]);
        for (relation, cpu) in [("ne", widest), ("eq", self.unit.attributes)] {
            let applies = value!(self.f, "icmp {relation} i32 {answer}, 0");
            self.when(&applies, |emitter| call(emitter, cpu));
        }
    }

    /// Returns the name of a function with this definition.
    fn define_once(&mut self, definition: &str) -> String {
        // Each loop has an identity of its own.
        let outline = definition.lines().flat_map(|line| line.split(", !llvm.loop").next()).collect();
        let fresh = global(&format!("{}.procedure{}", self.unit.symbol, self.module.procedures.len()));
        let name = self.module.procedures.entry(outline).or_insert(fresh.clone()).clone();
        if name == fresh {
            self.module.define(&format!("define internal void {name}{definition}"));
        }
        name
    }

    /// In a procedure: the argument that lies closest before an address, and the bytes from there.
    pub fn nearest_start(&self, address: &Address) -> Option<(String, Index)> {
        let starts = self.scope.starts.iter().filter(|start| start.0.buffer == address.buffer);
        let distances = starts.map(|(start, pointer)| (pointer.clone(), &address.offset - &start.offset));
        let table = self.unit.plan.rows_of(address.buffer).map(|own| own.1);
        let is_in_row = |distance: &Index| table.is_none_or(|table| table.locate(distance).1 == *distance);
        distances
            .filter(|own| is_in_row(&own.1))
            .min_by_key(|(_, distance)| (distance.vars().len(), distance.constant_term() as u64))
    }
}

/// Numbers the marked values in the order of their first use, and says which they are.
fn with_numbered_arguments(marked: &str) -> (String, Vec<usize>) {
    let (mut text, mut used) = (String::new(), Vec::new());
    for (position, part) in marked.split(MARK).enumerate() {
        match part.parse::<usize>().ok().filter(|_| position % 2 == 1) {
            Some(number) => {
                used.extend((!used.contains(&number)).then_some(number));
                text += &format!("%a{}", used.iter().take_while(|&&other| other != number).count());
            }
            None => text += part,
        }
    }
    (text, used)
}
