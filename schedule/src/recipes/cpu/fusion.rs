//! Runs components that pass over the same matrix, or share a temporary, a strip of rows at a time.

use super::context::{Around, CpuRecipes};
use crate::analysis::contraction::Roles;
use crate::analysis::dimensions::Demand;
use crate::analysis::strides::Strides;
use crate::cost::cpu::{PIPELINE_ROWS, STAGE_BYTES};
use crate::transform::{Attempt, Refusal::DoesNotFit};
use crate::tree::{Dimension, Group, Piece, Tree};
use polyopt_isl::Result;
use polyopt_model::{Index, Storage, Var};

pub const FUSED: &str = "loops fused";
/// How many components one loop may take in.
pub const MAX_FUSED: usize = 16;

/// How threads divide a loop over strips.
enum Sharing {
    Nothing,
    Strips,
    Columns(Dimension),
    /// The pieces at `tied` follow the strip before theirs, along `columns`. The others need no other strip.
    Pipeline {
        tied: Vec<usize>,
        columns: Dimension,
    },
}

impl CpuRecipes<'_> {
    pub(super) fn fused(&self, group: &Group, components: &[Vec<usize>], around: Around) -> Attempt<(Tree, usize)> {
        let parts: Vec<Group> = components.iter().take(MAX_FUSED).map(|component| group.select(component)).collect();
        let head = parts.iter().position(|part| part.depth() >= 2).filter(|_| !around.is_fused).ok_or(DoesNotFit)?;
        let mut best: Option<(Group, Dimension, i64, Sharing, usize)> = None;
        for count in (head + 1).max(2)..=parts.len() {
            let (earlier, last) = (&parts[..count - 1], &parts[count - 1]);
            if !earlier.iter().any(|part| self.shared_rows(part, last).is_some()) {
                if last.depth() >= 2 && count > head + 1 {
                    break;
                }
                continue;
            }
            let joined = group.join(&components[..count]);
            let Some((dim, size)) = self.common_rows(&joined)? else { break };
            if self.shared_rows(&parts[0], &joined.select(&(1..joined.pieces.len()).collect::<Vec<_>>())).is_none() {
                continue;
            }
            let Some(sharing) = self.sharing(&joined, &parts[..count], &dim, around)? else { break };
            if let Some((.., Sharing::Strips, taken)) = &best
                && !matches!(sharing, Sharing::Strips)
                && parts[..*taken].iter().filter(|part| part.depth() >= 2).count() > 1
            {
                break;
            }
            best = Some((joined, dim, size, sharing, count));
        }
        let (joined, dim, size, sharing, count) = best.ok_or(DoesNotFit)?;
        let tree = self.in_strips(&joined, &dim, size, sharing, around)?;
        Ok((tree.noting_if(parts[..count].iter().filter(|part| part.depth() >= 2).count() > 1, FUSED), count))
    }

    fn in_strips(
        &self,
        joined: &Group,
        rows: &Dimension,
        size: i64,
        sharing: Sharing,
        around: Around,
    ) -> Attempt<Tree> {
        let (tree, inside) = (Tree::open(joined), Around { is_fused: true, ..around.shared() });
        match sharing {
            Sharing::Nothing => self.finish(tree.tile(rows, size)?, inside),
            Sharing::Strips => self.finish(around.spread(joined, rows, size)?, inside),
            Sharing::Columns(columns) => self.finish(tree.parallelize_in_ranges(&columns)?.tile(rows, size)?, inside),
            Sharing::Pipeline { tied, columns } => tree.pipeline(rows, PIPELINE_ROWS)?.fill(|strip| {
                let free = Vec::from_iter((0..strip.pieces.len()).filter(|piece| !tied.contains(piece)));
                let (first, rest) = (self.group(&strip.select(&free), inside)?, strip.select(&tied));
                let stages = Tree::open(&rest).stage(&columns, STAGE_BYTES / self.element_bytes(&rest))?;
                Ok(Tree::sequence(strip, vec![first, self.finish(stages, inside.tiled())?]))
            }),
        }
    }

    /// `None` if the loop would leave one thread with what several can do without it.
    fn sharing(&self, joined: &Group, parts: &[Group], rows: &Dimension, around: Around) -> Result<Option<Sharing>> {
        if joined.is_parallel(rows)? {
            return Ok(Some(Sharing::Strips));
        }
        if !around.has_threads {
            return Ok(Some(Sharing::Nothing));
        }
        let columns_of = |group: &Group| -> Result<Option<Dimension>> {
            let mut dims = group.parallel_dims(self.scop)?.into_iter().map(|(_, dim)| dim);
            Ok(dims.rfind(|dim| self.strides(group, dim).scattered == 0))
        };
        if let Some(columns) = columns_of(joined)? {
            return Ok(Some(Sharing::Columns(columns)));
        }
        let tied = joined.tied_along(rows)?;
        let is_free = |statement| tied.iter().all(|&piece| joined.pieces[piece].statement != statement);
        let free = || (0..joined.pieces.len()).filter(|piece| !tied.contains(piece)).map(|at| &joined.pieces[at]);
        if free().any(|piece| piece.free.len() == joined.depth())
            && free().all(|piece| is_free(piece.statement))
            && joined.keeps_all_along(std::slice::from_ref(rows))?
            && let Some(columns) = columns_of(&joined.select(&tied))?
        {
            return Ok(Some(Sharing::Pipeline { tied, columns }));
        }
        for part in parts.iter().filter(|part| part.depth() >= 2) {
            if !part.parallel_dims(self.scop)?.is_empty() {
                return Ok(None);
            }
        }
        Ok(Some(Sharing::Nothing))
    }

    /// How many components after the first `taken` only copy those ones' temporaries out. Inside their time loop,
    /// they can take each row while it is live, and the temporaries stay small.
    pub(super) fn hand_overs(&self, group: &Group, components: &[Vec<usize>], taken: usize) -> Result<usize> {
        let head = group.join(&components[..taken]);
        let is_hand_over = |component: &&Vec<usize>| {
            let part = group.select(component);
            let is_copy = |piece: &Piece| self.scop.statements[piece.statement].body.ops.len() == 2;

            part.depth() < head.depth()
                && part.pieces.iter().all(is_copy)
                && self.shared_rows(&part, &head).is_some_and(|array| self.is_temporary(array))
        };
        let count = components[taken..].iter().take_while(is_hand_over).count();
        Ok(if count > 0 && head.parallel_dims(self.scop)?.is_empty() { count } else { 0 })
    }

    fn is_temporary(&self, array: usize) -> bool {
        self.scop.arrays[array].storage == Storage::Temporary
    }

    /// A matrix or a temporary that both groups walk through.
    fn shared_rows(&self, first: &Group, second: &Group) -> Option<usize> {
        let arrays = |group: &Group| -> Vec<usize> {
            let accesses = group.pieces.iter().flat_map(|piece| {
                self.scop.statements[piece.statement].body.accesses().map(move |(_, access)| (piece, access))
            });
            let is_large = |array: usize, varying: usize| varying >= if self.is_temporary(array) { 1 } else { 2 };
            accesses
                .filter(|(piece, access)| {
                    is_large(access.array, access.subscripts.iter().filter(|s| piece.varies(s)).count())
                })
                .map(|(_, access)| access.array)
                .collect()
        };
        arrays(first).into_iter().find(|array| arrays(second).contains(array))
    }

    /// The dimension of the rows that all pieces can take in the same order, and how many make a strip.
    fn common_rows(&self, joined: &Group) -> Result<Option<(Dimension, i64)>> {
        let leader = &joined.pieces[joined.leader()];
        // Contractions have their own way with the cache; only a loop around the whole matrix may be shared.
        if joined.depth() > 2 {
            let Some(roles) = Roles::of(self.scop, leader)? else {
                // Inside a shared loop, a temporary needs room for only one iteration.
                let dims = joined.parallel_dims(self.scop)?;
                return Ok((dims.len() > 1).then(|| (dims[0].1.clone(), 1)));
            };
            let Some(&outer) = roles.others.first() else { return Ok(None) };
            return Ok(joined
                .extend_dim(self.scop, joined.leader(), &outer.into(), Demand::Parallel)?
                .map(|dim| (dim, 1)));
        }
        let rows_of = |piece: &Piece| -> Vec<Var> {
            let accesses = self.scop.statements[piece.statement].body.accesses().map(|(_, access)| &access.subscripts);
            accesses
                .filter(|subscripts| subscripts.iter().filter(|subscript| piece.varies(subscript)).count() >= 2)
                .filter_map(|subscripts| {
                    piece.free.iter().copied().find(|&var| subscripts[subscripts.len() - 2].uses(var))
                })
                .collect()
        };
        let Some(first) = joined.pieces.iter().position(|piece| piece.free.len() == 2 && !rows_of(piece).is_empty())
        else {
            return Ok(None);
        };
        let (leader, rows) = (&joined.pieces[first], rows_of(&joined.pieces[first]));
        let mut counters = leader.free.clone();
        counters.retain(|counter| rows.contains(counter));
        // A piece that would get a strip of columns fetches one line from each page.
        let is_across = |dim: &Dimension| {
            let deepest = joined.pieces.iter().zip(dim).filter(|(piece, _)| piece.free.len() == 2);
            deepest
                .filter_map(|(piece, position)| Some((piece, *position.vars().last()?)))
                .map(|(piece, var)| Strides::along(self.scop, piece, var))
                .any(|strides| strides.scattered == 0 && strides.consecutive > 0)
        };
        for (demand, sign) in [(Demand::Parallel, 1), (Demand::Forward, 1), (Demand::Forward, -1)] {
            for &counter in &counters {
                let dim = joined.extend_dim(self.scop, first, &(Index::from(counter) * sign), demand)?;
                if let Some(dim) = dim.filter(|dim| {
                    !is_across(dim)
                        && joined
                            .pieces
                            .iter()
                            .zip(dim)
                            .all(|(piece, position)| piece.free.len() < 2 || piece.varies(position))
                }) {
                    return Ok(Some((dim, self.jammed_rows())));
                }
            }
        }
        Ok(None)
    }
}
