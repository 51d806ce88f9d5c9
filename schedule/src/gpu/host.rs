//! Decides which loops stay on the host, and what each kernel does.

use super::{BLOCK_THREADS, Mapper, Position, Sweep, diagonal};
use crate::contraction::Fit;
use crate::group::{Axis, Group, cut_beside, in_tile};
use crate::tree::{Role, Shape, Tree};
use polyopt_isl::Result;
use polyopt_model::{Cond, Index, Var};

/// The steps of an elimination between two updates of the rest. A square of so many doubles fits in shared memory.
const BLOCK_STEPS: i64 = 64;
/// The side of a tile in a wavefront, and of its outermost member where the band has three or more.
const WAVE_TILE: i64 = 32;
const WAVE_STEPS: i64 = 16;

impl Mapper<'_> {
    pub fn host(&self, group: &Group, position: Position) -> Result<Tree> {
        let trees = self.fused(group)?.into_iter().map(|part| self.on_host(&part, position));
        Ok(in_sequence(group, trees.collect::<Result<_>>()?))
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
                let is_other =
                    |piece: &crate::piece::Piece| first.pieces.iter().all(|own| own.statement != piece.statement);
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

    /// Whether the parallel axes leave no loop in any piece.
    fn is_pointwise(&self, group: &Group) -> Result<bool> {
        let axes = group.parallel_axes(self.scop)?;
        let vars: Vec<Var> = axes.iter().map(|_| self.names.fresh()).collect();
        Ok(group.pieces.iter().enumerate().all(|(position, piece)| {
            let point = Cond::all(axes.iter().zip(&vars).map(|((_, axis), &var)| axis[position].equals(var)));
            piece.free.len() == axes.len() && piece.given(&point).free.is_empty()
        }))
    }

    fn on_host(&self, group: &Group, position: Position) -> Result<Tree> {
        let is_small = self.is_small(group)?;
        if !is_small && let Some(tree) = self.product_kernel(group)? {
            return Ok(tree);
        }
        if let Some(Fit::Stepped(axis)) = group.as_contraction(self.scop)? {
            return self.host_loop(group, Sweep { axis, sign: 1, parallelism: 2 });
        }
        let axes = self.parallel_axes(group)?;
        if let Some(tree) = self.elimination(group, &axes)? {
            return Ok(tree);
        }
        if axes.len() >= group.depth().clamp(1, 2) {
            let axes: Vec<&Axis> = axes.iter().take(3).map(|(_, axis)| axis).collect();
            return self.point_kernel(group, &axes, &|point| self.in_one_thread(point));
        }
        if !axes.is_empty() || group.depth() < 2 || is_small || group.is_reduction(self.scop) {
            return self.strip_kernel(group, axes.first());
        }
        if let Some(parts) = self.cut(group, position)? {
            return self.host(&parts, None);
        }
        let sweep = self.best_sweep(group, 0)?;
        if sweep.is_none()
            && let Some(tree) = self.wavefront(group)?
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

    fn host_loop(&self, group: &Group, sweep: Sweep) -> Result<Tree> {
        let inner = |body: &Group, var| self.host(body, Some((var, sweep.sign)));
        Ok(sunk(Tree::looped(group, self.names, &sweep.axis, 1, Role::Sequential, inner)?))
    }

    /// Blocks of steps of an elimination or a substitution. Off the diagonal, most of the work is a plain product.
    fn elimination(&self, group: &Group, parallel: &[(Var, Axis)]) -> Result<Option<Tree>> {
        let leader = &group.pieces[group.leader()];
        let size = self.tile_size(0, BLOCK_STEPS, BLOCK_STEPS);
        let body = &self.scop.statements[leader.statement].body;
        let picks = |var: Var| body.stores().flat_map(|(_, at)| &at.subscripts).any(|s| leader.resolve(s).uses(var));
        let Some(&step) = leader.free.iter().find(|&&var| !picks(var)) else { return Ok(None) };
        if parallel.len() + 1 >= group.depth()
            || leader.span(&step.into())?.is_some_and(|span| span <= size)
            || !group.is_regular()?
        {
            return Ok(None);
        }
        let Some(axis) = group.forward_axis(self.scop, step)? else { return Ok(None) };
        let (var, sign) = (self.names.fresh(), axis[group.leader()].coefficient(step));
        let block = group.iteration(&axis, size, var)?;
        let parts = cut_beside(&block, &[(var, sign, size)], parallel)?;
        if !parts.has_bulk(self.scop)? {
            return Ok(None);
        }
        let body = Box::new(Tree::sequence(&block, vec![self.host(&parts, None)?]));
        Ok(Some(Tree::new(group, Shape::Loop { var, axis, size, role: Role::Sequential, body })))
    }

    /// One launch for each diagonal of tiles, with a block for each tile.
    fn wavefront(&self, group: &Group) -> Result<Option<Tree>> {
        let mut band = group.permutable_band(self.scop)?;
        band.truncate(3);
        if band.len() < 2 || self.parallelism(&group.iteration(&diagonal(&band), 1, self.names.fresh())?)? == 0 {
            return Ok(None);
        }
        let usual = |member| if member == 0 && band.len() > 2 { WAVE_STEPS } else { WAVE_TILE };
        let sizes: Vec<i64> =
            (0..band.len()).map(|member| self.tile_size(member, usual(member), BLOCK_STEPS)).collect();
        let numbers: Vec<Axis> =
            band.iter().zip(&sizes).map(|(axis, &size)| axis.iter().map(|at| at.floor_div(size)).collect()).collect();
        let (wave, fronts) = (self.names.fresh(), diagonal(&numbers));
        if !group.keeps_all_along(&band)? || !group.is_regular()? {
            return self.host_loop(group, Sweep { axis: diagonal(&band), sign: 1, parallelism: 1 }).map(Some);
        }

        // The last member's tile follows from the others'. Said without divisions, it is much easier on isl.
        let vars: Vec<Var> = band[1..].iter().map(|_| self.names.fresh()).collect();
        let mut tiles: Vec<Index> = vars.iter().map(|&var| var.into()).collect();
        tiles.push(Index::from(wave) - tiles.iter().cloned().sum::<Index>());
        let within = |piece: usize, members: usize| {
            Cond::all((0..members).map(|member| in_tile(&band[member][piece], sizes[member], &tiles[member])))
        };
        let tile = group.given(|piece| within(piece, band.len()))?;
        let mut tree = Tree::sequence(&tile, vec![self.wave_tile(&tile, &band, &tiles, &sizes)?]);
        for (member, &var) in vars.iter().enumerate().rev() {
            let around = Group::unordered(group.pieces.clone())
                .given(|piece| fronts[piece].equals(wave) & within(piece, member))?;
            let (axis, size, role) = (band[member].clone(), sizes[member], Role::Blocks(vars.len() - 1 - member));
            tree = Tree::new(&around, Shape::Loop { var, axis, size, role, body: Box::new(tree) });
        }
        let body = Box::new(tree.launched(BLOCK_THREADS));
        Ok(Some(Tree::new(group, Shape::Loop { var: wave, axis: fronts, size: 1, role: Role::Sequential, body })))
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
    matches!(&tree.shape, Shape::Launch { body, .. } if !matches!(body.shape, Shape::Loop { role: Role::Blocks(_), .. }))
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
    Tree { pieces, shape: Shape::Sequence(vec![first, second]) }.launched(few.max(many))
}

/// A host loop around a kernel of one block runs inside that kernel.
pub(super) fn sunk(tree: Tree) -> Tree {
    match tree.shape {
        Shape::Loop { var, axis, size, role, body } if is_one_block(&body) => {
            let (body, threads) = opened(*body);
            let shape = Shape::Loop { var, axis, size, role, body: Box::new(body) };
            Tree { pieces: tree.pieces, shape }.launched(threads)
        }
        _ => tree,
    }
}
