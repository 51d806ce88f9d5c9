//! Settles a plan's branches on data, so that it can be priced.

use super::timings::{DIVERGENCE, TRIPS_ON_DATA};
use polyopt_model::{Kind, LoopKind, Node, Type, When};

/// Every test holds, or else none does. No exit to the original is taken. Returns whether that made a difference.
pub fn decide(node: &mut Node, holds: bool) -> bool {
    let diverges = node.any(|own| matches!(own, Node::When(when) if when.lanes.is_some()));
    let mut matters = false;
    if let Node::When(when) = node {
        let When { mut test, lanes, then, otherwise } = (**when).clone();
        matters = !matches!(otherwise, Node::Abandon);
        // An effect keeps the test alive.
        test.add(Kind::Digest, Type::BOOL, &[test.ops.len() - 1]);
        *node = Node::Block(vec![
            Node::Run(test, lanes.map(|lanes| lanes.0)),
            if holds || !matters { then } else { otherwise },
        ]);
    }
    matters = node.host_children_mut().into_iter().fold(matters, |matters, child| decide(child, holds) || matters);
    if let Node::Loop(looped) = node
        && (looped.body.breaks() || looped.kind == LoopKind::OnData)
    {
        let trips = if looped.body.breaks() { 1 } else { TRIPS_ON_DATA * if diverges { DIVERGENCE } else { 1 } };
        looped.last = looped.last.at_most(&looped.first + (trips - 1));
    }
    matters
}
