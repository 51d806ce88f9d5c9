//! Runs components that pass over the same matrix, or share a temporary, a strip of rows at a time.

use super::lanes::JAM_ROWS;
use super::{Around, Scheduler};
use crate::axes::{Demand, Walk};
use crate::contraction::Roles;
use crate::group::{Axis, Group};
use crate::tree::{Role, Tree};
use polyopt_isl::Result;
use polyopt_model::{Index, Storage, Var};

/// How many components one loop may take in.
const MAX_FUSED: usize = 16;

impl Scheduler<'_> {
    /// A loop around the first few of `components`, and how many it takes.
    pub(super) fn fused(
        &self,
        group: &Group,
        components: &[Vec<usize>],
        around: Around,
    ) -> Result<Option<(Tree, usize)>> {
        let parts: Vec<Group> = components.iter().take(MAX_FUSED).map(|component| group.select(component)).collect();
        let Some(head) = parts.iter().position(|part| part.depth() >= 2).filter(|_| !around.is_fused) else {
            return Ok(None);
        };
        let mut best = None;
        for count in (head + 1).max(2)..=parts.len() {
            let (earlier, last) = (&parts[..count - 1], &parts[count - 1]);
            if !earlier.iter().any(|part| self.shared_rows(part, last).is_some()) {
                if last.depth() >= 2 && count > head + 1 {
                    break;
                }
                continue;
            }
            let mut positions = components[..count].concat();
            positions.sort();
            let joined = group.select(&positions);
            match self.common_rows(&joined)? {
                Some((axis, size))
                    if self
                        .shared_rows(&parts[0], &joined.select(&(1..positions.len()).collect::<Vec<_>>()))
                        .is_some() =>
                {
                    best = Some((joined, axis, size, count))
                }
                Some(_) => {}
                None => break,
            }
        }
        let Some((joined, axis, size, count)) = best else { return Ok(None) };
        if parts[..count].iter().filter(|part| part.depth() >= 2).count() > 1 {
            self.gain("loops fused");
        }
        let inside = |strip: &Group, around: Around| self.group(strip, Around { is_fused: true, ..around });
        let in_strips = |group: &Group| {
            self.looped(group, &axis, size, Role::Sequential, |strip, _| inside(strip, around.shared()))
        };
        let tree = if joined.is_parallel(&axis)? {
            self.spread(&joined, &axis, size, around, inside)?
        } else {
            match joined.parallel_axes(self.scop)?.last().filter(|_| around.has_threads) {
                Some((_, columns)) => self.ranges(&joined, columns, in_strips)?,
                None => in_strips(&joined)?,
            }
        };
        Ok(Some((tree, count)))
    }

    /// A matrix or a temporary that both groups walk through.
    fn shared_rows(&self, first: &Group, second: &Group) -> Option<usize> {
        let arrays = |group: &Group| -> Vec<usize> {
            let accesses = group.pieces.iter().flat_map(|piece| {
                self.scop.statements[piece.statement].body.accesses().map(move |(_, access)| (piece, access))
            });
            let is_large = |array: usize, varying: usize| {
                varying >= if self.scop.arrays[array].storage == Storage::Temporary { 1 } else { 2 }
            };
            accesses
                .filter(|(piece, access)| {
                    is_large(access.array, access.subscripts.iter().filter(|s| piece.varies(s)).count())
                })
                .map(|(_, access)| access.array)
                .collect()
        };
        arrays(first).into_iter().find(|array| arrays(second).contains(array))
    }

    /// The axis of the rows that all pieces can take in the same order, and how many make a strip.
    fn common_rows(&self, joined: &Group) -> Result<Option<(Axis, i64)>> {
        let leader = &joined.pieces[joined.leader()];
        // Contractions have their own way with the cache; only a loop around the whole matrix may be shared.
        if joined.depth() > 2 {
            let Some(&outer) = Roles::of(self.scop, leader)?.as_ref().and_then(|roles| roles.others.first()) else {
                return Ok(None);
            };
            return Ok(joined
                .extend_axis(self.scop, joined.leader(), &outer.into(), Demand::Parallel)?
                .map(|axis| (axis, 1)));
        }
        let accesses = self.scop.statements[leader.statement].body.accesses();
        let matrices =
            accesses.filter(|(_, access)| access.subscripts.iter().filter(|s| leader.varies(s)).count() >= 2);
        let rows: Vec<Var> = matrices
            .filter_map(|(_, access)| {
                leader.free.iter().copied().find(|&var| access.subscripts[access.subscripts.len() - 2].uses(var))
            })
            .collect();

        let mut counters = leader.free.clone();
        counters.retain(|counter| rows.contains(counter));
        // A piece that would get a strip of columns fetches one line from each page.
        let is_across = |axis: &Axis| {
            let deepest = joined.pieces.iter().zip(axis).filter(|(piece, _)| piece.free.len() == 2);
            deepest
                .filter_map(|(piece, position)| Some((piece, *position.vars().last()?)))
                .any(|(piece, var)| Walk::along(self.scop, piece, var).scattered == 0)
        };
        for (demand, sign) in [(Demand::Parallel, 1), (Demand::Forward, 1), (Demand::Forward, -1)] {
            for &counter in &counters {
                let axis = joined.extend_axis(self.scop, joined.leader(), &(Index::from(counter) * sign), demand)?;
                if let Some(axis) = axis.filter(|axis| {
                    !is_across(axis)
                        && joined
                            .pieces
                            .iter()
                            .zip(axis)
                            .all(|(piece, position)| piece.free.len() < 2 || piece.varies(position))
                }) {
                    return Ok(Some((axis, JAM_ROWS)));
                }
            }
        }
        Ok(None)
    }
}
