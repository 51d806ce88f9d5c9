//! The original loops of a region as a plan's nodes, so that one model prices both.

use crate::analysis::bounds::bounds;
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Address, Cond, Index, Node, Scop, Statement, Storage, Var};

/// Counters are the loops' variables, and count upwards. Each temporary is one scalar, in its array's buffer.
pub fn source_loops(scop: &Scop) -> Result<Node> {
    let upwards = |statement: &Statement| {
        statement.substitute(&|var| matches!(var, Var::Counter(_)).then(|| Index::from(var) * statement.direction(var)))
    };
    level(scop, &Vec::from_iter(scop.statements.iter().map(upwards)), 0, &Set::all())
}

fn level(scop: &Scop, statements: &[Statement], depth: usize, context: &Set) -> Result<Node> {
    let share_a_loop =
        |a: &Statement, b: &Statement| a.depth.min(b.depth) > depth && a.time[2 * depth] == b.time[2 * depth];
    let nodes = statements.chunk_by(share_a_loop).map(|nest| match nest {
        [statement] if statement.depth == depth => {
            let run = Node::instance(statement.body.map(|access| address(scop, access), Index::clone));
            Ok(run.only_if(Set::new(&statement.domain).gist(context).to_cond()?))
        }
        _ => looped(scop, nest, depth, context),
    });
    Ok(Node::Block(nodes.collect::<Result<_>>()?))
}

fn looped(scop: &Scop, nest: &[Statement], depth: usize, context: &Set) -> Result<Node> {
    let is_inner = |var| matches!(var, Var::Counter(other) if other > depth);
    let points = Set::union_of(nest.iter().map(|statement| Set::new(&statement.domain).exists(is_inner)));
    let range = bounds(&points, Var::Counter(depth), context)?;
    let inside = context.and(&range.known);
    let skips = points.has_divisions()?;
    let taken = if skips { points.simplified().gist(&inside).to_cond()? } else { Cond::TRUE };
    let body = level(scop, nest, depth + 1, &inside.given(&taken))?.only_if(taken);
    Ok(Node::repeat(Var::Counter(depth), range.first, range.last, 1, body).only_if(range.exists))
}

fn address(scop: &Scop, access: &Access) -> Address {
    let offset = match &scop.arrays[access.array].storage {
        Storage::Memory { origin, strides, .. } => {
            access.subscripts.iter().zip(strides).map(|(subscript, stride)| subscript * stride).sum::<Index>() + origin
        }
        Storage::Temporary => Index::default(),
    };
    Address { buffer: access.array, offset }
}
