//! A loop whose iterations overlap: threads take them in turn, and each follows the one before it stage by stage.
//!
//! Every iteration has a counter, below which all stages are done, its own and those of all earlier iterations.

use super::{Lowering, malformed};
use crate::analysis::bounds::{Bounds, overall};
use crate::cost::cpu::{CACHE_LINE, PREFETCHED_ELEMENTS};
use polyopt_isl::{Result, Set};
use polyopt_model::{Address, Buffer, Index, Loop, LoopKind, NOWHERE, Node, Sharing, Tasks, Var};

/// The counters of the iteration that is being lowered and of the one before it.
pub struct Progress {
    previous: Address,
    own: Address,
}

impl Lowering<'_> {
    /// `iterations` has the values of `var`, and `body` lowers one of them, which has so much `work`.
    pub(super) fn pipeline(
        &mut self,
        var: Var,
        iterations: &Set,
        range: Bounds,
        work: Index,
        body: impl FnOnce(&mut Self) -> Result<Node>,
    ) -> Result<Node> {
        // Both ranges may be wider than they need be, and the counters must suffice for the one that runs.
        let all = overall(iterations, &var.into())?;
        let range = Bounds { first: range.first.at_least(&all.first), last: range.last.at_most(&all.last), ..range };
        let bytes = (all.count().at_least(0) + 1) * CACHE_LINE;
        let buffer = self.add_buffer(Buffer::Heap { name: "progress".into(), bytes, sharing: Sharing::Team });
        let counter = |iteration: Index| Address { buffer, offset: (iteration - &range.first + 1) * CACHE_LINE };
        let (previous, own) = (counter(Index::from(var) - 1), counter(var.into()));
        let reset = Node::Block(vec![
            Node::Signal(counter(&range.first - 1), NOWHERE.into()),
            Node::repeat(var, &range.first, &range.last, 1, Node::Signal(own.clone(), (-NOWHERE).into())),
        ]);
        self.progress = Some(Progress { previous: previous.clone(), own: own.clone() });
        let stages = body(self)?;
        self.progress = None;
        let one = Node::Block(vec![stages, Node::Await(previous, NOWHERE.into()), Node::Signal(own, NOWHERE.into())]);
        let repeated =
            Loop { var, first: range.first, last: range.last, step: 1, kind: LoopKind::Sequential, body: one };
        let all = Node::Tasks(Box::new(Tasks { repeated, work, is_ordered: true }));
        Ok(Node::Block(vec![reset, all]).only_if(range.exists))
    }

    /// `is_along_rows` says that stages of this size lie side by side in the rows of an array.
    pub(super) fn stage(&self, var: Var, size: i64, is_along_rows: bool, body: Node) -> Result<Node> {
        let Progress { previous, own } =
            self.progress.as_ref().ok_or_else(|| malformed("stages without a pipeline"))?;
        let done = Index::from(var) + 1;
        let lag = if is_along_rows { PREFETCHED_ELEMENTS / size } else { 0 };
        Ok(Node::Block(vec![Node::Await(previous.clone(), &done + lag), body, Node::Signal(own.clone(), done)]))
    }
}
