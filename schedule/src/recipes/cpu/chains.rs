//! Sweeps over a grid that read their neighbours in what earlier sweeps wrote. They share one loop, each a few rows behind
//! its producers.
//!
//! A thread takes a chunk of rows, and leaves out those that need another chunk. These seams follow in order.

use super::context::{Around, CpuRecipes};
use super::fusion::{FUSED, MAX_FUSED};
use crate::analysis::shifts::shifted;
use crate::cost::cpu::CHUNK_PER_SEAM;
use crate::transform::{Attempt, Refusal::DoesNotFit, fits};
use crate::tree::{Dimension, Group, Tree};
use polyopt_isl::Result;
use polyopt_model::Index;

/// Sweeps, with the shifts that make all dependences go forwards along their outermost loops, and backwards.
struct Chain {
    group: Group,
    rows: Dimension,
    lags: Vec<i64>,
    leads: Vec<i64>,
}

impl CpuRecipes<'_> {
    pub(super) fn chain(&self, group: &Group, components: &[Vec<usize>], around: Around) -> Attempt<(Tree, usize)> {
        let depth = group.select(&components[0]).depth();
        fits(
            !around.is_fused && self.options.tile.is_empty() && (2..=3).contains(&depth) && self.scop.pinned.is_empty(),
        )?;
        let mut best = None;
        for count in 1..=components.len().min(MAX_FUSED) {
            if !self.is_sweep(&group.select(&components[count - 1]), depth)? {
                break;
            }
            let Some(chain) = Chain::of(group.join(&components[..count]))? else { break };
            best = Some((chain, count));
        }
        let (chain, count) = best.filter(|(chain, _)| chain.seam() > 0).ok_or(DoesNotFit)?;
        Ok((self.in_chunks(&chain, around)?.noting(FUSED), count))
    }

    /// One statement that walks along rows, and writes each element once.
    fn is_sweep(&self, part: &Group, depth: usize) -> Result<bool> {
        let [piece] = &part.pieces[..] else { return Ok(false) };
        let is_along_rows = |&column| self.strides(part, &part.along(column, 1)).scattered == 0;
        Ok(part.dependences.is_empty() && piece.free.len() == depth && piece.free.last().is_some_and(is_along_rows))
    }

    fn in_chunks(&self, chain: &Chain, around: Around) -> Attempt<Tree> {
        let Chain { group, rows, lags, leads } = chain;
        let (late, early) = (shifted(rows, lags, 1), shifted(rows, leads, -1));
        let height = self.stencil_rows(group).filter(|_| group.depth() == 2).map_or(1, |rows| rows.0);
        let fused = |part: &Group| self.finish(Tree::open(part).tile(&late, height)?, around.shared().tiled());
        if !around.has_threads {
            return fused(group);
        }
        let size = chain.seam() * CHUNK_PER_SEAM[group.depth() - 2];
        let chunks = Tree::open(group).pipeline(&late, size)?;
        let start = Index::from(*super::only(&chunks.counters())?) * size;
        chunks.fill(|chunk| {
            let (own, seam) = (
                chunk.given(|piece| early[piece].is_ge(&start))?,
                chunk.part_where(|piece| early[piece].is_lt(&start))?,
            );
            let in_order = Tree::open(&seam).stage(&vec![Index::default(); seam.pieces.len()], 1)?;
            Ok(Tree::sequence(chunk, vec![fused(&own)?, in_order.in_source_order(self.scop)?]))
        })
    }
}

impl Chain {
    fn of(group: Group) -> Result<Option<Chain>> {
        let [rows, upwards] =
            [1, -1].map(|sign| Vec::from_iter(group.pieces.iter().map(|piece| Index::from(piece.free[0]) * sign)));
        let shifts = group.shifts(&rows)?.zip(group.shifts(&upwards)?);
        Ok(shifts.map(|(lags, leads)| Chain { group, rows, lags, leads }))
    }

    /// In rows.
    fn seam(&self) -> i64 {
        self.lags.iter().zip(&self.leads).map(|(lag, lead)| lag + lead).max().unwrap_or(0)
    }
}
