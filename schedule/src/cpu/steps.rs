//! Eliminations and triangular solves: several steps at a time, with what lies off the diagonal set apart.
//!
//! Within a block of steps, the rows and columns before, inside and after the block depend on each other in one
//! direction only. Cut there, the large parts are plain contractions, and the thin ones are treated again.

use super::{Around, Scheduler};
use crate::Knob;
use crate::axes::Walk;
use crate::contraction::Roles;
use crate::group::{Axis, Group, cut_beside};
use crate::tree::{Role, Tree};
use polyopt_isl::Result;
use polyopt_model::Var;

/// The rows or columns of a panel that one thread solves at a time.
const PANEL_STRIP: i64 = 192;

/// The steps of a block, and of the blocks inside its panels. Both suit register tiles of 4, 6 or 8 rows.
const BLOCK_STEPS: i64 = 192;
const PANEL_STEPS: i64 = 12;
/// As many rows must stay in the second-level cache.
const STEPS_BY_ROW: i64 = 16;
/// A level of steps at which no further blocks are made.
pub const NO_MORE_STEPS: usize = 2;

impl Scheduler<'_> {
    pub(super) fn elimination(&self, group: &Group, parallel: &[(Var, Axis)], around: Around) -> Result<Option<Tree>> {
        let leader = &group.pieces[group.leader()];
        if parallel.len() + 1 >= group.depth() || !group.is_regular()? {
            return Ok(None);
        }
        let Some(roles) = Roles::of(self.scop, leader)? else { return Ok(None) };
        let (step, _) = roles.contraction.steps[0];
        let spans = leader.free.iter().map(|&var| leader.span(&var.into())).collect::<Result<Vec<_>>>()?;
        let outer = self.options.size(0, Knob::BlockSteps, BLOCK_STEPS);
        let size = match around.step_level {
            0 => outer,
            1 if outer >= 16 => self.options.choices.choose(Knob::PanelSteps, PANEL_STEPS).min(outer / 4),
            _ => return Ok(None),
        };
        // The block on the diagonal is too small to be worth more code.
        if spans.iter().all(|span| span.is_some_and(|span| span <= outer)) {
            return Ok(None);
        }
        let Some(axis) = group.forward_axis(self.scop, step)? else { return Ok(None) };
        let sign = axis[group.leader()].coefficient(step);
        let inner = Around { step_level: around.step_level + 1, ..around.tiled() };

        let probe = self.names.fresh();
        let parts = cut_beside(&group.iteration(&axis, size, probe)?, &[(probe, sign, size)], parallel)?;
        if !parts.has_bulk(self.scop)? {
            return self.steps_by_row(group, &axis, sign, roles.contraction.row, around);
        }
        let steps = |this: &Scheduler, group: &Group, around: Around| {
            this.looped(group, &axis, size, Role::Sequential, |block, var| {
                this.off_diagonal(&cut_beside(block, &[(var, sign, size)], parallel)?, around)
            })
        };
        if around.step_level == 0 {
            self.gain(format!("blocks of {size} steps"));
        }
        let Some((_, strips)) = parallel.first().filter(|_| around.step_level > 0) else {
            return steps(self, group, inner).map(Some);
        };
        let is_across_rows = !Walk::of(self.scop, group, strips).suits_vectors();
        let in_strip = |strip: &Group, around: Around| match is_across_rows {
            true => self.on_transposed_copy(strip, strips, around, |this| steps(this, strip, around)),
            false => steps(self, strip, around),
        };
        self.spread(group, strips, self.options.choices.choose(Knob::PanelRows, PANEL_STRIP), inner, in_strip).map(Some)
    }

    /// Where only the rows come apart, each takes a few steps at once while it is in the cache.
    fn steps_by_row(&self, group: &Group, axis: &Axis, sign: i64, row: Var, around: Around) -> Result<Option<Tree>> {
        let columns: Vec<(Var, Axis)> = group.pieces[group.leader()]
            .free
            .iter()
            .filter(|&&var| var != row)
            .map(|&var| (var, vec![var.into(); group.pieces.len()]))
            .collect();
        let size = self.options.size(0, Knob::RowSteps, STEPS_BY_ROW);
        let cut = |block: &Group, var| cut_beside(block, &[(var, sign, size)], &columns);
        let probe = self.names.fresh();
        let parts = cut(&group.iteration(axis, size, probe)?, probe)?;
        let components = parts.components();
        let has_free_rows =
            |component: &Vec<usize>| parts.select(component).is_parallel(&vec![row.into(); component.len()]);
        if !group.parallel_axes(self.scop)?.is_empty()
            || around.is_tiled
            || !components.iter().map(has_free_rows).collect::<Result<Vec<_>>>()?.contains(&true)
        {
            return Ok(None);
        }
        self.gain(format!("{size} steps for each row"));
        let inside = Around { step_level: NO_MORE_STEPS, ..around.tiled() };
        self.looped(group, axis, size, Role::Sequential, |block, var| self.group(&cut(block, var)?, inside)).map(Some)
    }

    pub(super) fn off_diagonal(&self, parts: &Group, around: Around) -> Result<Tree> {
        let joined = parts.components_with_twins(self.scop)?;
        let schedule = |part: Group| {
            // The block on the diagonal has too little work for each barrier.
            let is_small = around.has_threads && part.pieces[part.leader()].is_small()?;
            self.component(&part, if is_small { around.shared() } else { around })
        };
        Ok(Tree::sequence(parts, joined.iter().map(|part| schedule(parts.select(part))).collect::<Result<_>>()?))
    }
}
