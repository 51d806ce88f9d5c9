//! Eliminations and triangular solves: several steps at a time, with what lies off the diagonal set apart.
//!
//! Within a block of steps, the rows and columns before, inside and after the block depend on each other in one
//! direction only. Cut there, the large parts are plain contractions, and the thin ones are treated again.

use super::{Around, Scheduler};
use crate::group::{Axis, Group, cut_beside};
use crate::tree::{Role, Tree};
use polyopt_isl::Result;
use polyopt_model::Var;

/// The rows or columns of a panel that one thread solves at a time.
const PANEL_STRIP: i64 = 192;

impl Scheduler<'_> {
    pub(super) fn elimination(&self, group: &Group, parallel: &[(Var, Axis)], around: Around) -> Result<Option<Tree>> {
        let leader = &group.pieces[group.leader()];
        if parallel.len() + 1 >= group.depth() || !self.is_regular(group)? {
            return Ok(None);
        }
        let Some(roles) = self.roles(leader)? else { return Ok(None) };
        let (step, _) = roles.contraction.steps[0];
        let spans = leader.free.iter().map(|&var| leader.span(&var.into())).collect::<Result<Vec<_>>>()?;
        let outer = self.options.tile_size(0).unwrap_or(super::knob("S1", 192));
        let sizes = [outer, super::knob("S2", 24).min(outer / 4), super::knob("S3", 0)];
        let Some(&size) = sizes.get(around.step_level).filter(|&&size| size >= 4 || around.step_level == 0) else {
            return Ok(None);
        };
        // The block on the diagonal is too small to be worth more code.
        if spans.iter().all(Option::is_some)
            && (around.step_level > 0 || spans.iter().flatten().all(|&span| span <= size))
        {
            return Ok(None);
        }
        let Some(axis) = group.forward_axis(self.scop, step)? else { return Ok(None) };
        let sign = axis[group.leader()].coefficient(step);
        let inner = Around { step_level: around.step_level + 1, ..around.tiled() };

        let probe = self.names.fresh();
        let parts = cut_beside(&group.iteration(&axis, size, probe)?, &[(probe, sign, size)], parallel)?;
        let is_free = |component: &Vec<usize>| -> Result<bool> {
            let part = parts.select(component);
            Ok(part.depth() == group.depth()
                && component.len() == 1
                && part.parallel_axes(self.scop)?.len() + 1 >= group.depth())
        };
        if !parts.components().iter().map(is_free).collect::<Result<Vec<_>>>()?.contains(&true) {
            return Ok(None);
        }
        let steps = |group: &Group, around: Around| {
            self.looped(group, &axis, size, Role::Sequential, |block, var| {
                self.off_diagonal(&cut_beside(block, &[(var, sign, size)], parallel)?, around)
            })
        };
        if around.step_level == 0 {
            self.gain(format!("blocks of {size} steps"));
        }
        match parallel.first().filter(|_| around.step_level > 0) {
            Some((_, strips)) => self.spread(group, strips, super::knob("PS", PANEL_STRIP), inner, steps),
            None => steps(group, inner),
        }
        .map(Some)
    }

    /// Schedules the parts of a block, joining those that are halves of one contraction.
    pub(super) fn off_diagonal(&self, parts: &Group, around: Around) -> Result<Tree> {
        let mut components = parts.components();
        let mut children = Vec::new();
        while !components.is_empty() {
            let first = components.remove(0);
            let body = |piece: usize| &self.scop.statements[parts.pieces[piece].statement].body;
            let is_twin = |other: &Vec<usize>| {
                let waits = |piece: usize| {
                    parts.dependences.iter().any(|d| {
                        d.sink == piece && d.source != piece && components.iter().any(|left| left.contains(&d.source))
                    })
                };
                matches!((&first[..], &other[..]), (&[a], &[b]) if body(a) == body(b) && parts.pieces[a].statement != parts.pieces[b].statement && !waits(b))
            };
            let mut joined = None;
            for twin in (0..components.len()).filter(|&other| is_twin(&components[other])) {
                joined =
                    self.contraction(&parts.select(&[first[0], components[twin][0]]), around)?.map(|tree| (twin, tree));
                if joined.is_some() {
                    break;
                }
            }
            children.push(match joined {
                Some((twin, tree)) => {
                    components.remove(twin);
                    tree
                }
                None => self.component(&parts.select(&first), around)?,
            });
        }
        Ok(Tree::sequence(parts, children))
    }
}
