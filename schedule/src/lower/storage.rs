//! Storage contraction: gives each temporary memory for only those of its copies that are live at the same time.

use super::Lowering;
use crate::analysis::bounds::{overall, short_side};
use crate::analysis::footprint::element;
use crate::analysis::liveness::{self, Scope};
use crate::cost::cpu::MAX_STACK_BYTES;
use crate::tree::{Role, Shape, Transposed, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Buffer, Index, Node, Sharing, Var};

#[derive(Clone)]
pub struct Layout {
    pub buffer: usize,
    /// In bytes.
    pub strides: Vec<Index>,
    /// The offset that the buffer's first byte would have.
    pub start: Index,
}

impl Lowering<'_> {
    pub(super) fn lay_out_temporaries(&mut self, tree: &Tree) -> Result<()> {
        liveness::temporaries(self.scop).try_for_each(|(array, rank)| self.lay_out(tree, array, rank))
    }

    /// For each access in a vector loop, the dimensions in which its lanes differ.
    fn along_lanes(&self, tree: &Tree, array: usize) -> Vec<usize> {
        let Shape::Loop { var, role: Role::Vector, body, .. } = &tree.shape else {
            return tree.children().iter().flat_map(|child| self.along_lanes(child, array)).collect();
        };
        let mut dimensions = Vec::new();
        for piece in &body.pieces {
            let accesses = self.scop.statements[piece.statement].body.accesses();
            for (_, access) in accesses.filter(|(_, access)| access.array == array) {
                let differs = |dimension: &usize| piece.resolve(&access.subscripts[*dimension]).uses(*var);
                dimensions.extend((0..access.subscripts.len()).filter(differs));
            }
        }
        dimensions
    }

    fn lay_out(&mut self, root: &Tree, array: usize, rank: usize) -> Result<()> {
        let Scope { tree: scope, is_private, kernel } = Scope::of(self.scop, root, array)?;
        let is_one_threads = match kernel {
            Some(_) => !scope
                .any(&|shape| shape.occupies_block() || matches!(shape, Shape::Loop { role: Role::Blocks(_), .. })),
            None => !root.any(&|shape| matches!(shape, Shape::Launch { .. })) && (is_private || !scope.uses_threads()),
        };
        // Lanes that lie side by side need no gathers.
        let along_lanes = if self.scop.pinned.is_empty() { self.along_lanes(scope, array) } else { Vec::new() };
        let mut order: Vec<usize> = (0..rank).collect();
        order.sort_by_key(|dimension| along_lanes.iter().filter(|other| *other == dimension).count());
        let name = self.scop.arrays[array].name.clone();
        let (mut layout, mut bytes) = self.layout(scope, array, &order)?;
        let buffer = match bytes.as_constant() {
            Some(bytes @ 1..=MAX_STACK_BYTES) if is_one_threads => Buffer::Stack { name, bytes },
            _ => {
                // All threads of a kernel share the device's memory.
                if let Some(kernel) = kernel {
                    (layout, bytes) = self.layout(kernel, array, &order)?;
                }
                Buffer::Heap { name, bytes, sharing: if is_private { Sharing::PerThread } else { Sharing::Team } }
            }
        };
        self.add_buffer(buffer);
        self.layouts.insert(array, layout);
        Ok(())
    }

    pub(super) fn transposed(&mut self, transposed: &Transposed, context: &Set) -> Result<Node> {
        let Transposed { scop, inwards, body, outwards, .. } = transposed;
        let mut inside = Lowering {
            layouts: self.layouts.clone(),
            is_private: self.is_private,
            is_rare: self.is_rare,
            ..Lowering::new(scop, self.machine, self.options, self.names, self.buffers)
        };
        let copy = scop.arrays.len() - 1;
        let (layout, bytes) = inside.layout(inwards, copy, &[0, 1])?;
        inside.add_buffer(Buffer::Heap { name: scop.arrays[copy].name.clone(), bytes, sharing: inside.sharing() });
        inside.layouts.insert(copy, layout);
        let parts = [inwards, body, outwards].into_iter().map(|tree| inside.alone(tree, context));
        let parts = parts.collect::<Result<_>>()?;
        self.requires.append(&mut inside.requires);
        Ok(Node::Block(parts))
    }

    /// Of a buffer for the code that is being lowered.
    pub(super) fn sharing(&self) -> Sharing {
        if self.is_private { Sharing::PerThread } else { Sharing::Team }
    }

    /// For the next buffer, with its size. `order` has the dimensions, outermost first.
    fn layout(&self, scope: &Tree, array: usize, order: &[usize]) -> Result<(Layout, Index)> {
        let touched = liveness::touched(self.scop, scope, array);
        let strides = vec![Index::default(); order.len()];
        let mut layout = Layout { buffer: self.buffers.len(), strides, start: Index::default() };
        let mut stride = Index::from(self.scop.arrays[array].unit);
        for &dimension in order.iter().rev() {
            let (first, count) = extent(&touched, element(dimension))?;
            layout.start = layout.start + first * &stride;
            layout.strides[dimension] = stride.clone();
            stride = stride * count;
        }
        Ok((layout, stride))
    }
}

/// Where a dimension starts in the current iteration, and how long it can be in any.
fn extent(touched: &Set, subscript: Var) -> Result<(Index, Index)> {
    let values = touched.exists(|var| matches!(var, Var::Later(_)) && var != subscript);
    if let Some((first, count)) = short_side(&values, subscript)? {
        return Ok((first, count.into()));
    }
    let all = overall(&values, &subscript.into())?;
    Ok((all.first.clone(), all.count().at_least(0)))
}
