//! Which copies of a temporary are live at the same time, and whether they outgrow the region's own arrays.

use super::bounds::VALUE;
use super::footprint::elements;
use crate::cost::cpu::{FEW_COPIES, SMALL_TEMPORARY_BYTES};
use crate::tree::{Piece, Role, Shape, Tree};
use polyopt_isl::{Result, Set};
use polyopt_model::{Access, Cond, Index, Op, Scop, Statement, Storage, Var, later};
use std::collections::BTreeSet;

/// The smallest part of a schedule that no value of a temporary outlives.
pub struct Scope<'a> {
    pub tree: &'a Tree,
    /// Threads run this part side by side.
    pub is_private: bool,
    pub kernel: Option<&'a Tree>,
}

impl<'a> Scope<'a> {
    pub fn of(scop: &Scop, root: &'a Tree, array: usize) -> Result<Scope<'a>> {
        let mut scope = Scope { tree: root, is_private: false, kernel: None };
        let is_user = |tree: &&Tree| uses(scop, &tree.pieces, array);
        while let [child] = scope.tree.children().iter().filter(is_user).collect::<Vec<_>>()[..] {
            match &scope.tree.shape {
                Shape::Sequence(_) | Shape::Staged { .. } => {}
                Shape::Launch { .. } => scope.kernel = Some(scope.tree),
                Shape::Loop { var, role, .. } if !matches!(role, Role::Vector | Role::Jammed(_)) => {
                    let here = touched(scop, child, array);
                    let again = here.renamed(|other| if other == *var { VALUE } else { other });
                    if here.and(&again).admits(&Index::from(*var).is_lt(VALUE))?
                        && !(*role == Role::Sequential && starts_afresh(scop, child, array)?)
                    {
                        break;
                    }
                    scope.is_private |= scope.tree.shape.is_shared();
                }
                _ => break,
            }
            scope.tree = child;
        }
        Ok(scope)
    }
}

/// A statement's loads and stores of one array.
pub fn operations(statement: &Statement, array: usize) -> impl Iterator<Item = (&Op<Access>, &Access)> {
    statement.body.accesses().filter(move |(_, access)| access.array == array)
}

fn accesses(statement: &Statement, array: usize) -> impl Iterator<Item = &Access> {
    operations(statement, array).map(|(_, access)| access)
}

pub fn uses(scop: &Scop, pieces: &[Piece], array: usize) -> bool {
    pieces.iter().any(|piece| accesses(&scop.statements[piece.statement], array).next().is_some())
}

pub fn touched(scop: &Scop, tree: &Tree, array: usize) -> Set {
    let parts =
        tree.pieces.iter().map(|piece| elements(scop, &scop.statements[piece.statement], &piece.set, array, |_| true));
    Set::union_of(parts).simplified()
}

/// Whether a loop's body reads only what it has written in the same iteration.
fn starts_afresh(scop: &Scop, body: &Tree, array: usize) -> Result<bool> {
    let users = body.pieces.iter().map(|piece| (&scop.statements[piece.statement], piece.set.clone()));
    reads_follow_writes(&users.collect::<Vec<_>>(), array, &Cond::TRUE)
}

/// The temporaries that a version has to allocate, with their ranks.
pub fn temporaries(scop: &Scop) -> impl Iterator<Item = (usize, usize)> {
    let is_own = |array: &usize| scop.arrays[*array].storage == Storage::Temporary && !scop.is_result(*array);
    (0..scop.arrays.len()).filter(is_own).filter_map(|array| {
        Some((array, scop.statements.iter().flat_map(|user| accesses(user, array)).next()?.subscripts.len()))
    })
}

/// The temporaries that need more storage under this schedule than any of the region's arrays.
pub fn oversized(scop: &Scop, tree: &Tree) -> Result<BTreeSet<usize>> {
    let mut found = BTreeSet::new();
    for (array, rank) in temporaries(scop) {
        // One of the dimensions is within a block of steps.
        let is_panel = !scop.pinned.is_empty() && rank <= 2;
        if !is_panel
            && !has_match(scop, array, &(0..rank).collect())
            && excess(scop, &Scope::of(scop, tree, array)?.tree.pieces, array)?.is_some()
        {
            found.insert(array);
        }
    }
    Ok(found)
}

/// If the copies that these pieces use would be oversized together, the number of their long dimensions.
pub fn excess(scop: &Scop, pieces: &[Piece], array: usize) -> Result<Option<usize>> {
    let (mut long, mut is_small) = (BTreeSet::new(), true);
    for piece in pieces {
        let Some(access) = accesses(&scop.statements[piece.statement], array).next() else { continue };
        let mut bytes = scop.arrays[array].unit;
        for (dimension, subscript) in access.subscripts.iter().enumerate() {
            let span = if piece.varies(subscript) { piece.span(subscript)?.unwrap_or(i64::MAX) } else { 1 };
            long.extend((span > FEW_COPIES).then_some(dimension));
            bytes = bytes.saturating_mul(span);
        }
        is_small &= bytes <= SMALL_TEMPORARY_BYTES;
    }
    Ok((!is_small && !has_match(scop, array, &long)).then_some(long.len()))
}

/// Whether some user of the temporary walks one of the program's arrays along with all these dimensions.
fn has_match(scop: &Scop, array: usize, dimensions: &BTreeSet<usize>) -> bool {
    let is_match = |own: &Access, other: &Access| {
        let vars = dimensions.iter().flat_map(|&dimension| own.subscripts[dimension].vars());
        let counters: BTreeSet<Var> = vars.filter(|var| matches!(var, Var::Counter(_))).collect();
        let moved = other.subscripts.iter().filter(|subscript| counters.iter().any(|&var| subscript.uses(var)));
        scop.arrays[other.array].storage != Storage::Temporary
            && counters.len() >= dimensions.len()
            && counters.iter().all(|&var| other.uses(var))
            && moved.count() >= dimensions.len()
    };
    // A value may pass through other temporaries, so any statement in the same loops will do.
    let shares_loops = |user: &Statement, other: &Statement, own: &Access| {
        let levels = (0..user.depth).rev().find(|&level| own.uses(Var::Counter(level))).map_or(0, |level| level + 1);
        other.time.starts_with(&user.time[..2 * levels])
    };
    dimensions.is_empty()
        || scop.statements.iter().any(|user| {
            accesses(user, array).any(|own| {
                let neighbours = scop.statements.iter().filter(|other| shares_loops(user, other, own));
                neighbours.flat_map(|other| other.body.accesses()).any(|(_, other)| is_match(own, other))
            })
        })
}

/// Whether each read of the array by these instances follows one of their writes to its element, for which
/// `is_near` holds with the writer as the later instance.
pub fn reads_follow_writes(users: &[(&Statement, Set)], array: usize, is_near: &Cond) -> Result<bool> {
    for (reader, reads) in users {
        for (_, read) in operations(reader, array).filter(|(op, _)| op.is_load()) {
            let mut uncovered = reads.clone();
            for (writer, writes) in users {
                for (_, written) in operations(writer, array).filter(|(op, _)| op.is_store() && op.guard.is_none()) {
                    let feeds = Cond::all_equal(&later(&written.subscripts), &read.subscripts)
                        & is_near.clone()
                        & Cond::precedes(&later(&writer.time), &reader.time);
                    let covered = writes.later().given(&feeds).exists(|var| matches!(var, Var::Later(_)));
                    uncovered = uncovered.minus(&covered);
                }
            }
            if !uncovered.is_empty()? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
