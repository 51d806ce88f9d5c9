//! Loads a fixed element before a loop that sums into another row of its array. LLVM cannot tell rows apart whose
//! distance it does not know, and would keep the sum in memory.

use super::Lowering;
use polyopt_model::{Address, Buffer, Computation, Index, Lanes, Node, Storage, Type};
use std::collections::BTreeSet;

fn runs(node: &Node) -> Option<Vec<(&Computation<Address>, Option<Lanes>)>> {
    match node {
        Node::Block(nodes) => Some(nodes.iter().map(runs).collect::<Option<Vec<_>>>()?.concat()),
        Node::Run(computation, lanes) => Some(vec![(computation, *lanes)]),
        _ => None,
    }
}

fn redirect(node: &mut Node, from: &Address, to: &Address) {
    node.host_children_mut().into_iter().for_each(|child| redirect(child, from, to));
    if let Node::Run(computation, _) = node {
        *computation = computation.map(|own| if own == from { to.clone() } else { own.clone() }, Index::clone);
    }
}

impl Lowering<'_> {
    /// The lanes of `node` are independent.
    pub(super) fn hoist_invariant_loads(&mut self, node: &mut Node) {
        node.host_children_mut().into_iter().for_each(|child| self.hoist_invariant_loads(child));
        let Node::Loop(looped) = node else { return };
        let Some(runs) = runs(&looped.body) else { return };
        let accesses = || runs.iter().flat_map(|run| run.0.accesses());
        let mut found = BTreeSet::<(Address, Type)>::new();
        for (load, address) in accesses().filter(|(_, address)| !address.offset.uses(looped.var)) {
            let alike = || accesses().filter(|(_, own)| own.buffer == address.buffer);
            let is_plain =
                alike().all(|(op, _)| op.ty == load.ty && op.guard.is_none() && op.data_argument().is_none());
            let mut stores = alike().filter(|(op, _)| op.is_store()).peekable();
            if is_plain && stores.peek().is_some() && stores.all(|(_, own)| self.are_rows_apart(own, address)) {
                found.insert((address.clone(), load.ty));
            }
        }
        let (lanes, first_lane, mut nodes) = (runs.first().and_then(|run| run.1), self.names.fresh(), Vec::new());
        for (address, ty) in found {
            let name = self.buffers[address.buffer].name().into();
            let buffer = self.add_buffer(Buffer::Stack { name, bytes: lanes.map_or(1, |own| own.count) * ty.bytes() });
            let offset = lanes.map_or(0.into(), |own| (Index::from(own.var) - first_lane) * ty.bytes());
            let register = Address { buffer, offset };
            redirect(&mut looped.body, &address, &register);
            nodes.push(Node::Run(Computation::copy(address, register, ty), lanes));
        }
        if !nodes.is_empty() {
            let runs_at_all = looped.first.is_le(&looped.last);
            nodes.splice(..0, lanes.map(|own| Node::Let(first_lane, own.var.into())));
            nodes.push(node.clone());
            *node = Node::Block(nodes).only_if(runs_at_all);
        }
    }

    /// The guard keeps the rows of a written array apart.
    fn are_rows_apart(&self, a: &Address, b: &Address) -> bool {
        let (gap, storage) = (&a.offset - &b.offset, self.scop.arrays.get(a.buffer).map(|array| &array.storage));
        let (Some(Storage::Memory { strides, .. }), Buffer::Memory { .. }) = (storage, &self.buffers[a.buffer]) else {
            return false;
        };
        gap.as_constant().is_none() && strides.iter().any(|stride| gap == *stride || gap == -stride.clone())
    }
}
