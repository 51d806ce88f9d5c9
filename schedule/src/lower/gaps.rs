//! Loops whose statements lie far apart. One range around them all could visit many times the source's points.

use super::Lowering;
use crate::analysis::bounds::{Bounds, VALUE, bounds, greatest, least};
use crate::cost::cpu::MAX_IDLE_RUN;
use polyopt_isl::{Result, Set};
use polyopt_model::{Index, LoopKind, NOWHERE, Node, Var};

/// The ranges of `values`, if the loop over `hull` would pass long stretches without any.
pub fn separate_ranges(values: &Set, var: Var, hull: &Bounds, context: &Set) -> Result<Option<Vec<Bounds>>> {
    let values = values.relaxed().simplified();
    let parts = values.pieces()?;
    if parts.len() < 2 {
        return Ok(None);
    }
    let visited = context.and(&hull.known).given(&Index::from(var).within(&hull.first, &hull.last));
    for idle in visited.relaxed().minus(&values).pieces()? {
        let pairs = idle.and(&idle.renamed(|other| if other == var { VALUE } else { other }));
        if pairs.admits(&(Index::from(VALUE) - var).is_ge(MAX_IDLE_RUN))? {
            return parts.iter().map(|part| bounds(part, var, context)).collect::<Result<_>>().map(Some);
        }
    }
    Ok(None)
}

impl Lowering<'_> {
    /// Runs `looped` on disjoint stretches that make up the ranges, in ascending order.
    pub(super) fn in_stretches(
        &mut self,
        ranges: &[Bounds],
        looped: impl FnOnce(&mut Self, Index, Index) -> Result<Node>,
    ) -> Result<Node> {
        let mut nodes = Vec::new();
        let mut bind = |value: Index| {
            let var = self.names.fresh();
            nodes.push(Node::Let(var, value));
            Index::from(var)
        };
        let mut ends = Vec::new();
        for range in ranges {
            let last = Index::select(
                range.exists.clone() & range.first.is_le(&range.last),
                range.last.clone(),
                (-NOWHERE).into(),
            );
            ends.push((bind(range.first.clone()), bind(last)));
        }
        // Each stretch ends at least one range, unless none is left.
        let (mut stretches, mut done) = (Vec::new(), Index::from(-NOWHERE));
        for _ in ranges {
            let resumes = |(first, last): &(Index, Index)| {
                Index::select(last.is_gt(&done), first.at_least(&done + 1), NOWHERE.into())
            };
            let start = bind(least(ends.iter().map(resumes)).unwrap_or_default());
            let reach = |(first, last): &(Index, Index)| Index::select(first.is_le(&start), last.clone(), done.clone());
            done = bind(greatest(ends.iter().map(reach)).unwrap_or_default());
            stretches.push([start, done.clone()]);
        }
        let [number, first, last] = [(); 3].map(|()| self.names.fresh());
        let chosen = |side: usize| {
            let pick = |rest, (stretch, at): (&[Index; 2], i64)| {
                Index::select(Index::from(number).equals(at), stretch[side].clone(), rest)
            };
            stretches[1..].iter().zip(1..).fold(stretches[0][side].clone(), pick)
        };
        let body = looped(self, first.into(), last.into())?.only_if(Index::from(first).is_le(last));
        let one = Node::Block(vec![Node::Let(first, chosen(0)), Node::Let(last, chosen(1)), body]);
        nodes.push(Node::repeat_as(LoopKind::Unrolled(1), number, 0.into(), (ranges.len() as i64 - 1).into(), 1, one));
        Ok(Node::Block(nodes))
    }
}
