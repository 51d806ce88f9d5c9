//! Writes an OpenCL kernel so that no branch passes a barrier by.
//!
//! OpenCL allows a barrier under a condition on which the whole block agrees, but PoCL miscompiles some. Here conditions
//! move inwards, onto the code between barriers, and a loop with a barrier runs at least once.

use crate::emitter::Emitter;
use crate::text::value;
use polyopt_model::Node;

fn waits(node: &Node) -> bool {
    node.any(|node| matches!(node, Node::Barrier))
}

impl Emitter<'_> {
    /// Runs the node's barriers, and the rest of it where `is_active` holds.
    pub fn in_lockstep(&mut self, node: &Node, is_active: &str) {
        match node {
            Node::Barrier | Node::Let(..) => self.node(node),
            Node::Block(nodes) if waits(node) => {
                let outer = self.scope.vars.clone();
                nodes.iter().for_each(|node| self.in_lockstep(node, is_active));
                self.scope.vars = outer;
            }
            Node::If(cond, then, otherwise) if waits(node) => {
                let holds = self.cond(cond);
                let fails = value!(self.f, "xor i1 {holds}, true");
                for (branch, is_taken) in [(then, holds), (otherwise, fails)] {
                    let is_active = value!(self.f, "and i1 {is_active}, {is_taken}");
                    self.in_lockstep(branch, &is_active);
                }
            }
            Node::Loop(repeated) if waits(node) => {
                let (first, last) = (self.index(&repeated.first), self.index(&repeated.last));
                let runs = value!(self.f, "icmp sle i64 {first}, {last}");
                let is_active = value!(self.f, "and i1 {is_active}, {runs}");
                let last = value!(self.f, "select i1 {is_active}, i64 {last}, i64 {first}");
                self.count_once_or_more(repeated, [&first, &last], |emitter| {
                    emitter.in_lockstep(&repeated.body, &is_active)
                });
            }
            _ if node.is_nothing() => {}
            _ if is_active == "true" => self.node(node),
            _ => self.when(is_active, |emitter| emitter.node(node)),
        }
    }
}
