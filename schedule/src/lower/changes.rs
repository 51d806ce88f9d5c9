//! Keeps a plan from storing to elements that the source may leave alone: they may be read-only, or another thread's.

use crate::transform::if_convert::changes_only;
use polyopt_model::Node;
use std::collections::BTreeSet;

/// In the host's code. Kernels work on copies.
pub fn store_only_changes(node: &mut Node, arrays: &BTreeSet<usize>) {
    match node {
        Node::Run(computation, _) if computation.stores().any(|(_, address)| arrays.contains(&address.buffer)) => {
            *computation = changes_only(computation, |address| arrays.contains(&address.buffer));
        }
        _ => node.host_children_mut().into_iter().for_each(|child| store_only_changes(child, arrays)),
    }
}
