//! Finds a plan's launches, each of which becomes one kernel.

use polyopt_model::{Index, Launch, Node, Plan, Var};
use std::collections::BTreeMap;

/// A launch, with the name of its function.
pub struct Kernel<'a> {
    pub name: String,
    pub launch: &'a Launch,
    /// The host's variables at the launch, with the values of those that are constant.
    pub(crate) locals: BTreeMap<Var, Option<i64>>,
}

impl Kernel<'_> {
    /// The blocks along x, y and z, in the region's parameters and the variables of the host's loops.
    pub fn grid(&self) -> [Index; 3] {
        let constant = |var| self.locals.get(&var).copied().flatten().map(Index::from);
        self.launch.blocks.each_ref().map(|blocks| blocks.substitute(&constant))
    }
}

/// In the order of the host's code. `region` is the region's number.
pub fn kernels_of(plan: &Plan, region: usize) -> Vec<Kernel<'_>> {
    let mut found = Vec::new();
    if let Some((body, _)) = plan.offload() {
        collect(body, region, &mut Vec::new(), &mut found);
    }
    found
}

fn collect<'a>(node: &'a Node, region: usize, scope: &mut Vec<(Var, Option<i64>)>, found: &mut Vec<Kernel<'a>>) {
    let outer = scope.len();
    match node {
        Node::Block(nodes) => nodes.iter().for_each(|node| collect(node, region, scope, found)),
        Node::Let(var, value) => return scope.push((*var, value.as_constant())),
        Node::Loop(repeated) => {
            scope.push((repeated.var, None));
            collect(&repeated.body, region, scope, found);
        }
        Node::If(_, then, otherwise) => [then, otherwise].iter().for_each(|node| collect(node, region, scope, found)),
        Node::Launch(launch) => {
            let name = format!("polyopt_region{region}_kernel{}", found.len());
            found.push(Kernel { name, launch, locals: scope.iter().copied().collect() })
        }
        _ => {}
    }
    scope.truncate(outer);
}
