//! Decides which loops stay on the host, and what each kernel does.

use super::{GpuRecipes, Position, Sweep};
use crate::analysis::contraction::Fit;
use crate::analysis::dimensions::diagonal;
use crate::cost::gpu::{BLOCK_STEPS, BLOCK_THREADS, WAVE_STEPS, WAVE_TILE};
use crate::transform::{Attempt, Refusal::DoesNotFit, Slab, fits, optional};
use crate::tree::{Dimension, Group, Piece, Role, Shape, Tree, in_tile};
use polyopt_isl::Result;
use polyopt_model::{Cond, Index, Var};

impl GpuRecipes<'_> {
    pub(super) fn host(&self, group: &Group, position: Position) -> Attempt<Tree> {
        let trees = self.fused(group)?.into_iter().map(|part| self.on_host(&part, position));
        Ok(in_sequence(group, trees.collect::<Attempt<_>>()?))
    }

    /// The components, with neighbours joined that share an array and stay parallel in all their loops.
    fn fused(&self, group: &Group) -> Result<Vec<Group>> {
        let arrays = |part: &Group| -> Vec<usize> {
            let bodies = part.pieces.iter().map(|piece| &self.scop.statements[piece.statement].body);
            bodies.flat_map(|body| body.accesses().map(|(_, access)| access.array)).collect()
        };
        let mut parts: Vec<Vec<usize>> = Vec::new();
        for component in group.components_with_twins(self.scop)? {
            if let Some(last) = parts.last_mut() {
                let mut both = [&last[..], &component].concat();
                both.sort();
                let (first, second, fused) = (group.select(last), group.select(&component), group.select(&both));
                let is_other = |piece: &Piece| first.pieces.iter().all(|own| own.statement != piece.statement);
                if first.depth() == second.depth()
                    && first.depth() > 0
                    && second.pieces.iter().all(is_other)
                    && arrays(&first).iter().any(|array| arrays(&second).contains(array))
                    && self.is_pointwise(&fused)?
                {
                    *last = both;
                    continue;
                }
            }
            parts.push(component);
        }
        Ok(parts.iter().map(|part| group.select(part)).collect())
    }

    /// Whether the parallel dimensions leave no loop in any piece.
    fn is_pointwise(&self, group: &Group) -> Result<bool> {
        let dims = group.parallel_dims(self.scop)?;
        let vars: Vec<Var> = dims.iter().map(|_| group.names.fresh()).collect();
        Ok(group.pieces.iter().enumerate().all(|(position, piece)| {
            let point = Cond::all(dims.iter().zip(&vars).map(|((_, dim), &var)| dim[position].equals(var)));
            piece.free.len() == dims.len() && piece.given(&point).free.is_empty()
        }))
    }

    fn on_host(&self, group: &Group, position: Position) -> Attempt<Tree> {
        let is_small = self.is_small(group)?;
        if !is_small && let Some(tree) = optional(self.product_kernel(group))? {
            return Ok(tree);
        }
        if let Some(Fit::Stepped(dim)) = group.as_contraction(self.scop)? {
            return self.host_loop(group, Sweep { dim, sign: 1, parallelism: 2 });
        }
        let dims = self.parallel_dims(group)?;
        if let Some(tree) = optional(self.elimination(group, &dims))? {
            return Ok(tree);
        }
        if dims.len() >= group.depth().clamp(1, 2) {
            let dims: Vec<&Dimension> = dims.iter().take(3).map(|(_, dim)| dim).collect();
            return self.point_kernel(group, &dims)?.in_source_order(self.scop);
        }
        if group.is_reduction(self.scop) && !is_small && group.depth() >= self.scop.depth().min(2) {
            return Ok(Tree::open(group).reassociate(self.scop, true)?.launched(BLOCK_THREADS));
        }
        if !dims.is_empty() || group.depth() < 2 || is_small || group.is_reduction(self.scop) {
            return self.strip_kernel(group, dims.first());
        }
        if let Some(tree) = optional(self.time_tiles(group))? {
            return Ok(tree);
        }
        if let Some(parts) = self.split_at_position(group, position)? {
            return self.host(&parts, None);
        }
        let sweep = self.best_sweep(group, 0)?;
        if sweep.is_none()
            && let Some(tree) = optional(self.wavefront(group))?
        {
            return Ok(tree);
        }
        match sweep.map_or_else(|| self.source_sweep(group), |sweep| Ok(Some(sweep)))? {
            Some(sweep) => self.host_loop(group, sweep),
            None => self.strip_kernel(group, None),
        }
    }

    /// Whether each loop is so short that one block should run them all.
    pub(super) fn is_small(&self, group: &Group) -> Result<bool> {
        let leader = &group.pieces[group.leader()];
        let most = self.tile_size(0, BLOCK_STEPS, BLOCK_STEPS);
        leader.free.iter().try_fold(true, |all, &var| Ok(all && leader.span(&var.into())?.is_some_and(|n| n <= most)))
    }

    fn host_loop(&self, group: &Group, sweep: Sweep) -> Attempt<Tree> {
        let tree = Tree::open(group).iterate(&sweep.dim)?;
        let position = tree.counters().pop().map(|var| (var, sweep.sign));
        Ok(sunk(tree.fill(|body| self.host(body, position))?))
    }

    /// Blocks of steps of an elimination or a substitution. Off the diagonal, most of the work is a plain product.
    fn elimination(&self, group: &Group, parallel: &[(Var, Dimension)]) -> Attempt<Tree> {
        let leader = &group.pieces[group.leader()];
        let size = self.tile_size(0, BLOCK_STEPS, BLOCK_STEPS);
        let body = &self.scop.statements[leader.statement].body;
        let picks = |var: Var| body.stores().flat_map(|(_, at)| &at.subscripts).any(|s| leader.resolve(s).uses(var));
        let &step = leader.free.iter().find(|&&var| !picks(var)).ok_or(DoesNotFit)?;
        fits(
            parallel.len() + 1 < group.depth()
                && leader.span(&step.into())?.is_none_or(|span| span > size)
                && group.is_regular()?,
        )?;
        let steps = group.forward_dim(self.scop, step)?.ok_or(DoesNotFit)?;
        Tree::open(group).tile(&steps, size)?.split_at_iteration(group.direction(&steps), size, parallel)?.fill(
            |parts| {
                fits(parts.has_bulk(self.scop)?)?;
                self.host(parts, None)
            },
        )
    }

    /// One launch for each diagonal of tiles, with a block for each tile.
    fn wavefront(&self, group: &Group) -> Attempt<Tree> {
        let mut band = group.permutable_band(self.scop)?;
        band.truncate(3);
        fits(band.len() > 1 && self.parallelism(&group.probe(&diagonal(&band), 1)?.0)? > 0)?;
        let usual = |member| if member == 0 && band.len() > 2 { WAVE_STEPS } else { WAVE_TILE };
        let sizes: Vec<i64> =
            (0..band.len()).map(|member| self.tile_size(member, usual(member), BLOCK_STEPS)).collect();
        if !group.keeps_all_along(&band)? || !group.is_regular()? {
            return self.host_loop(group, Sweep { dim: diagonal(&band), sign: 1, parallelism: 1 });
        }
        self.in_waves(group, &band, &sizes, |tile, slabs| self.wave_tile(tile, &band, slabs))
    }

    /// `block` schedules one tile, which lies in these slabs.
    pub(super) fn in_waves(
        &self,
        group: &Group,
        band: &[Dimension],
        sizes: &[i64],
        block: impl Fn(&Group, &[Slab]) -> Attempt<Tree>,
    ) -> Attempt<Tree> {
        let numbers: Vec<Dimension> =
            band.iter().zip(sizes).map(|(dim, &size)| dim.iter().map(|at| at.floor_div(size)).collect()).collect();
        let (wave, fronts) = (group.names.fresh(), diagonal(&numbers));
        // The last member's tile follows from the others'. Said without divisions, it is much easier on isl.
        let vars: Vec<Var> = band[1..].iter().map(|_| group.names.fresh()).collect();
        let mut tiles: Vec<Index> = vars.iter().map(|&var| var.into()).collect();
        tiles.push(Index::from(wave) - tiles.iter().cloned().sum::<Index>());
        let within = |piece: usize, members: usize| {
            Cond::all((0..members).map(|member| in_tile(&band[member][piece], sizes[member], &tiles[member])))
        };
        let tile = group.given(|piece| within(piece, band.len()))?;
        let slab = |member: usize| Slab::new(&tiles[member], group.direction(&band[member]), sizes[member]);
        let slabs = Vec::from_iter((0..band.len()).map(slab));
        let mut tree = Tree::open(&tile).fill(|tile| block(tile, &slabs))?;
        for (member, &var) in vars.iter().enumerate().rev() {
            let around = group.unordered().given(|piece| fronts[piece].equals(wave) & within(piece, member))?;
            let (dim, size, role) = (band[member].clone(), sizes[member], Role::Blocks(vars.len() - 1 - member));
            tree = Tree::new(&around, Shape::Loop { var, dim, size, role, body: Box::new(tree) });
        }
        let body = Box::new(tree.launched(BLOCK_THREADS));
        Ok(Tree::new(group, Shape::Loop { var: wave, dim: fronts, size: 1, role: Role::Sequential, body }))
    }
}

/// Neighbouring kernels of one block become one.
pub(super) fn in_sequence(group: &Group, trees: Vec<Tree>) -> Tree {
    let mut children: Vec<Tree> = Vec::new();
    for tree in trees {
        match children.pop_if(|last| is_one_block(last) && is_one_block(&tree)) {
            Some(last) => children.push(joined(last, tree)),
            None => children.push(tree),
        }
    }
    Tree::sequence(group, children)
}

fn is_one_block(tree: &Tree) -> bool {
    matches!(&tree.shape, Shape::Launch { body, .. } if !matches!(body.shape, Shape::Loop { role: Role::Blocks(_), .. } | Shape::Reduction { is_shared: true }))
}

/// The body of a launch, and its threads.
fn opened(tree: Tree) -> (Tree, i64) {
    match tree.shape {
        Shape::Launch { threads, body } => (*body, threads),
        _ => (tree, 1),
    }
}

/// Two kernels of one block as one.
fn joined(first: Tree, second: Tree) -> Tree {
    let pieces = [&first.pieces[..], &second.pieces].concat();
    let ((first, few), (second, many)) = (opened(first), opened(second));
    Tree { pieces, shape: Shape::Sequence(vec![first, second]), notes: Vec::new() }.launched(few.max(many))
}

/// A host loop around a kernel of one block runs inside that kernel.
pub(super) fn sunk(tree: Tree) -> Tree {
    match tree.shape {
        Shape::Loop { var, dim, size, role, body } if is_one_block(&body) => {
            let (body, threads) = opened(*body);
            let shape = Shape::Loop { var, dim, size, role, body: Box::new(body) };
            Tree { shape, ..tree }.launched(threads)
        }
        _ => tree,
    }
}
