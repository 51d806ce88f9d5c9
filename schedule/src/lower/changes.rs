//! Keeps a plan from storing to elements that the source may leave alone: they may be read-only, or another thread's.

use polyopt_model::{Address, Binary, Computation, Kind, Node, Op, Type};
use std::collections::BTreeSet;

/// In the host's code. Kernels work on copies.
pub fn store_only_changes(node: &mut Node, arrays: &BTreeSet<usize>) {
    match node {
        Node::Run(computation, _) if computation.stores().any(|(_, address)| arrays.contains(&address.buffer)) => {
            *computation = guarded(computation, arrays);
        }
        _ => node.host_children_mut().into_iter().for_each(|child| store_only_changes(child, arrays)),
    }
}

/// With each store to these arrays left out where the bits are there already.
pub fn guarded(computation: &Computation<Address>, arrays: &BTreeSet<usize>) -> Computation<Address> {
    let (mut body, mut moved) = (Computation::default(), Vec::new());
    for op in &computation.ops {
        let mut op = op.clone().rewired(|input| moved[input]);
        if let Kind::Store(address) = &op.kind
            && arrays.contains(&address.buffer)
        {
            let old = body.push(Op { guard: op.guard, ..Op::new(Kind::Load(address.clone()), op.ty, &[]) });
            let bits = Type::Int(8 * op.ty.bytes() as u32);
            let both = [old, op.args[0]]
                .map(|value| if op.ty.is_floating() { body.add(Kind::Cast("bitcast"), bits, &[value]) } else { value });
            let differs = body.add(Kind::Compare("ne"), Type::BOOL, &both);
            op.guard = Some(
                op.guard.map_or(differs, |guard| body.add(Kind::Binary(Binary::And), Type::BOOL, &[guard, differs])),
            );
        }
        moved.push(body.push(op));
    }
    body
}
