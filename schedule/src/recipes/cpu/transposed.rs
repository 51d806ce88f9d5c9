//! Independent rows that each have a deep nest to themselves, as the right-hand sides of a solve do.

use super::context::{Around, CpuRecipes};
use super::only;
use crate::analysis::copies::ROW;
use crate::cost::cpu::TRANSPOSED_ROWS;
use crate::knobs::Knob;
use crate::transform::transpose::{transpose, with_copy};
use crate::transform::{Attempt, fits, optional};
use crate::tree::{Dimension, Group, Shape, Transposed, Tree};
use polyopt_model::Var;

impl CpuRecipes<'_> {
    pub(super) fn independent_rows(
        &self,
        group: &Group,
        parallel: &[(Var, Dimension)],
        around: Around,
    ) -> Attempt<Tree> {
        let (_, rows) = only(parallel)?;
        fits(!around.is_tiled && group.depth() > 2 && !self.strides(group, rows).suits_vectors())?;
        fits(with_copy(self.scop, group, rows).is_some())?;
        let strips = around.spread(group, rows, self.options.size(0, Knob::TransposedRows, TRANSPOSED_ROWS))?;
        strips.fill(|strip| self.on_copy(strip, rows, |this, strip| this.group(strip, around.shared().tiled())))
    }

    /// Has `inner` schedule the strip, on a copy if its rows allow that.
    pub(super) fn on_copy(
        &self,
        strip: &Group,
        rows: &Dimension,
        inner: impl Fn(&CpuRecipes, &Group) -> Attempt<Tree>,
    ) -> Attempt<Tree> {
        let Some(Transposed { scop, copied, inwards, body, outwards }) = optional(transpose(self.scop, strip, rows))?
        else {
            return inner(self, strip);
        };
        let on_copy = CpuRecipes { scop: &scop, ..*self };
        let copying = |elements: &Group| {
            let rows = elements.along(ROW, 1);
            let height = if copied.lanes == 0 { self.jammed_rows() } else { return on_copy.sink(elements, &rows) };
            Tree::open(elements).tile(&rows, height)?.fill(|strip| on_copy.sink(strip, &rows))
        };
        let (body, inwards, outwards) =
            (body.fill(|strip| inner(&on_copy, strip))?, inwards.fill(copying)?, outwards.fill(copying)?);
        let transposed = Transposed { scop, copied, inwards, body, outwards };
        Ok(Tree::new(strip, Shape::Transposed(Box::new(transposed)))
            .noting(["rows transposed", "columns packed"][copied.lanes]))
    }
}
