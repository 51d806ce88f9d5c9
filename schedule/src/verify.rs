//! Proves that a schedule runs every instance once and respects every dependence, whatever built it.

use crate::analysis::contraction::reads_own_results;
use crate::analysis::copies::is_bypassed;
use crate::analysis::reductions::updates_one_element;
use crate::declined::Declined;
use crate::tree::{Contraction, Dependence, Piece, Role, Shape, Tree, in_tile};
use polyopt_isl::Set;
use polyopt_model::{Cond, Control, Index, Scop, Statement};
use std::collections::BTreeMap;

type Checked = Result<(), Declined>;

/// The instances of each statement.
type Instances = BTreeMap<usize, Set>;

/// It asks isl afresh, and trusts no answer that a dependence remembers.
pub fn verify(scop: &Scop, dependences: &[Dependence], tree: &Tree) -> Checked {
    keeps_values_aside_safely(scop, tree)?;
    uses_each_thread_once(tree, 1)?;
    keeps_exits(scop, tree, &mut Vec::new())?;
    ensure(keeps_pinned(scop, tree, 0), "changes the order of phases")?;
    let all = scop.statements.iter().enumerate().map(|(statement, described)| (statement, Set::new(&described.domain)));
    covers(&all.collect(), &tree.pieces.iter().collect::<Vec<_>>())?;
    node(tree, dependences)
}

fn keeps_values_aside_safely(scop: &Scop, tree: &Tree) -> Checked {
    if matches!(tree.shape, Shape::Contraction(_)) {
        ensure(!reads_own_results(scop, &tree.pieces)?, "packs a value before it is written")?;
    }
    if matches!(tree.shape, Shape::Reduction { .. }) {
        ensure(updates_one_element(scop, &tree.pieces), "combines updates of different elements")?;
    }
    if let Shape::Transposed(transposed) = &tree.shape {
        ensure(!is_bypassed(&transposed.scop, &tree.pieces, transposed.copied)?, "uses an element beside its copy")?;
    }
    tree.children().iter().try_for_each(|child| keeps_values_aside_safely(scop, child))
}

/// Whether a tree begins with the loops and sequences of its statements' pinned times, from a position in those on.
fn keeps_pinned(scop: &Scop, tree: &Tree, level: usize) -> bool {
    if tree.pieces.iter().all(|piece| scop.pinned.get(piece.statement).is_none_or(|&pinned| pinned <= level)) {
        return true;
    }
    let entries = |tree: &Tree| {
        Vec::from_iter(tree.pieces.iter().map(|piece| scop.statements[piece.statement].time[level].clone()))
    };
    let place = |tree: &Tree| {
        entries(tree).into_iter().map(|place| place.as_constant()).reduce(|a, b| a.filter(|_| a == b)).flatten()
    };
    match &tree.shape {
        _ if place(tree).is_some() => keeps_pinned(scop, tree, level + 1),
        Shape::Sequence(children) => {
            children.iter().map(place).is_sorted_by(|a, b| a < b)
                && children.iter().all(|child| place(child).is_some() && keeps_pinned(scop, child, level))
        }
        Shape::Loop { dim, size: 1, role: Role::Sequential, body, .. } => {
            *dim == entries(tree) && keeps_pinned(scop, body, level + 1)
        }
        _ => false,
    }
}

/// That each exit lies directly in a loop over just its own iterations, and that no task gives up the region.
fn keeps_exits<'a>(scop: &Scop, tree: &'a Tree, around: &mut Vec<&'a Tree>) -> Checked {
    let is_kernel = |tree: &&Tree| matches!(tree.shape, Shape::Launch { .. });
    for piece in tree.pieces.iter().filter(|_| tree.children().is_empty()) {
        let exit = &scop.statements[piece.statement];
        // Outside, it would also run after the loop was left early.
        let is_inside = |other: usize| {
            around
                .iter()
                .any(|own| own.pieces.iter().any(|piece| piece.statement == other) && is_loop_of(scop, own, other))
        };
        let is_ended_by =
            |other: &Statement| other.body.control() == Some(Control::Continue) && exit.is_in_loop_of(other);
        ensure(
            scop.statements.iter().enumerate().all(|(number, other)| !is_ended_by(other) || is_inside(number)),
            "moves a statement out of a loop with an exit",
        )?;
        match exit.body.control() {
            Some(Control::Continue) => ensure(
                around.last().is_some_and(|own| {
                    let has_barriers = around.iter().any(is_kernel) && own.any(&Shape::occupies_block);
                    is_loop_of(scop, own, piece.statement) && !has_barriers
                }),
                "takes a loop with an exit apart",
            )?,
            Some(_) => ensure(
                around.iter().all(|own| !own.shape.is_shared() && !is_kernel(own)),
                "has a task give up the region",
            )?,
            None => {}
        }
    }
    let depth = around.len();
    around
        .extend(matches!(tree.shape, Shape::Loop { .. } | Shape::Ranges { .. } | Shape::Launch { .. }).then_some(tree));
    tree.children().iter().try_for_each(|child| keeps_exits(scop, child, around))?;
    around.truncate(depth);
    Ok(())
}

fn is_loop_of(scop: &Scop, tree: &Tree, exit: usize) -> bool {
    let (Shape::Loop { dim, size: 1, role: Role::Sequential, .. }, exit) = (&tree.shape, &scop.statements[exit]) else {
        return false;
    };
    tree.pieces.iter().zip(dim).all(|(piece, position)| {
        let (own, level) = (&scop.statements[piece.statement], 2 * exit.depth - 1);
        own.is_in_loop_of(exit)
            && own.time[level] == *position
            && !own.time[..level].iter().any(|outer| piece.varies(outer))
    })
}

/// That nested loops over a block's threads divide them up exactly. `left` of them are still to be told apart.
fn uses_each_thread_once(tree: &Tree, left: i64) -> Checked {
    match &tree.shape {
        Shape::Launch { threads, body } => uses_each_thread_once(body, *threads),
        Shape::Loop { role: Role::Threads { stride, count }, body, .. } => {
            let is_innermost = !matches!(body.shape, Shape::Loop { role: Role::Threads { .. }, .. });
            ensure(stride * count == left && (*stride == 1 || !is_innermost), "does not fit its block of threads")?;
            uses_each_thread_once(body, *stride)
        }
        _ => tree.children().iter().try_for_each(|child| uses_each_thread_once(child, left)),
    }
}

fn ensure(holds: bool, fault: &str) -> Checked {
    if holds { Ok(()) } else { Err(Declined::Bug(format!("the schedule {fault}"))) }
}

fn instances<'a>(pieces: impl IntoIterator<Item = (usize, &'a Set)>) -> Instances {
    let mut all = Instances::new();
    for (statement, set) in pieces {
        all.entry(statement).and_modify(|union| *union = union.or(set)).or_insert(set.clone());
    }
    all
}

fn instances_of(pieces: &[Piece]) -> Instances {
    instances(pieces.iter().map(|piece| (piece.statement, &piece.set)))
}

/// That the parts are disjoint and make up the whole.
fn covers(whole: &Instances, parts: &[&Piece]) -> Checked {
    for (position, part) in parts.iter().enumerate() {
        ensure(whole.contains_key(&part.statement), "invents instances")?;
        for other in parts[..position].iter().filter(|other| other.statement == part.statement) {
            ensure(part.set.and(&other.set).is_empty()?, "runs an instance twice")?;
        }
    }
    let union = instances(parts.iter().map(|part| (part.statement, &part.set)));
    whole.iter().try_for_each(|(statement, set)| {
        ensure(set.equals(union.get(statement).unwrap_or(&Set::none()))?, "loses or invents instances")
    })
}

/// The dependences from one set of instances to another.
fn between(dependences: &[Dependence], from: &Instances, to: &Instances) -> Result<Vec<Dependence>, Declined> {
    let mut found = Vec::new();
    for dependence in dependences {
        if let Some((from, to)) = from.get(&dependence.source).zip(to.get(&dependence.sink)) {
            let pairs = dependence.pairs.and(from).and(&to.later());
            found.extend(dependence.narrowed_to(&pairs)?);
        }
    }
    Ok(found)
}

fn descend(child: &Tree, dependences: &[Dependence]) -> Checked {
    let inside = instances_of(&child.pieces);
    node(child, &between(dependences, &inside, &inside)?)
}

/// `dependences` have both ends below this node.
fn node(tree: &Tree, dependences: &[Dependence]) -> Checked {
    let whole = instances_of(&tree.pieces);
    match &tree.shape {
        Shape::Open(_) => ensure(false, "is not finished"),
        Shape::Instance => {
            ensure(tree.pieces.len() == 1 && tree.pieces[0].free.is_empty(), "leaves a counter without a loop")
        }
        Shape::Sequence(_) | Shape::Transposed(_) | Shape::Launch { .. } | Shape::Staged { .. } => {
            let children = tree.children();
            covers(&whole, &children.iter().flat_map(|child| &child.pieces).collect::<Vec<_>>())?;
            let ordered: Vec<Dependence> =
                dependences.iter().filter(|dependence| !dependence.commutes).cloned().collect();
            for (position, child) in children.iter().enumerate() {
                for earlier in &children[..position] {
                    let backwards = between(&ordered, &instances_of(&child.pieces), &instances_of(&earlier.pieces))?;
                    ensure(backwards.is_empty(), "runs a statement before one that it depends on")?;
                }
                descend(child, dependences)?;
            }
            Ok(())
        }
        Shape::Loop { var, dim, size, role, body } => {
            match role {
                Role::Pipelined => overlaps_safely(tree, dependences)?,
                _ => along(&tree.pieces, dependences, dim, *size, !matches!(role, Role::Sequential | Role::Stages))?,
            }
            iteration(tree, dependences, body, |position| in_tile(&dim[position], *size, *var))
        }
        Shape::Ranges { first, last, dim, body } => {
            along(&tree.pieces, dependences, dim, 1, true)?;
            iteration(tree, dependences, body, |position| dim[position].within(*first, *last))
        }
        Shape::Contraction(contraction) => contracts(tree, dependences, contraction),
        Shape::Reduction { .. } => ensure(dependences.iter().all(|dependence| dependence.commutes), "reorders a sum"),
    }
}

fn along(pieces: &[Piece], dependences: &[Dependence], dim: &[Index], size: i64, at_once: bool) -> Checked {
    for dependence in dependences.iter().filter(|dependence| at_once || !dependence.commutes) {
        let pieces_of = |statement| pieces.iter().zip(dim).filter(move |(piece, _)| piece.statement == statement);
        for (source, from) in pieces_of(dependence.source) {
            for (sink, to) in pieces_of(dependence.sink) {
                let pairs = dependence.pairs.and(&source.set).and(&sink.set.later());
                let rule = |distance: Index| if at_once { distance.equals(0) } else { distance.is_ge(0) };
                let holds = pairs.implies(&rule(to.later() - from))?
                    || pairs.implies(&rule(to.later().floor_div(size) - from.floor_div(size)))?;
                ensure(
                    holds,
                    if at_once { "runs dependent iterations at once" } else { "runs a dependence backwards" },
                )?;
            }
        }
    }
    Ok(())
}

/// That only a pipeline's stages depend on earlier iterations, and on no later stage of those.
fn overlaps_safely(tree: &Tree, dependences: &[Dependence]) -> Checked {
    let Shape::Loop { var, dim, size, body, .. } = &tree.shape else { return ensure(false, "has no pipeline") };
    let (free, last) = match &body.shape {
        Shape::Sequence(children) if !children.is_empty() => children.split_at(children.len() - 1),
        _ => (&[][..], std::slice::from_ref(&**body)),
    };
    let Shape::Loop { dim: stages, size: stage_size, role: Role::Stages, .. } = &last[0].shape else {
        return ensure(false, "has a pipeline without stages");
    };
    let in_order = dependences.iter().map(|d| Dependence::new(d.source, d.sink, d.pairs.clone(), false));
    let in_order = Vec::from_iter(in_order);
    along(&tree.pieces, &in_order, dim, *size, false)?;
    let of_any_iteration = |mut piece: Piece| {
        piece.set = piece.set.exists(|other| other == *var);
        piece
    };
    let free = Vec::from_iter(free.iter().flat_map(|child| &child.pieces).cloned());
    for dependence in between(&in_order, &instances_of(&tree.pieces), &instances_of(&free))? {
        for (source, position) in tree.pieces.iter().zip(dim).filter(|own| own.0.statement == dependence.source) {
            let is_own = dependence.pairs.and(&source.set).implies(&in_tile(position, *size, *var))?;
            ensure(is_own, "runs dependent iterations at once")?;
        }
    }
    along(&Vec::from_iter(last[0].pieces.iter().cloned().map(of_any_iteration)), &in_order, stages, *stage_size, false)
}

fn iteration(tree: &Tree, dependences: &[Dependence], body: &Tree, current: impl Fn(usize) -> Cond) -> Checked {
    let sets: Vec<Set> =
        tree.pieces.iter().enumerate().map(|(position, piece)| piece.set.given(&current(position))).collect();
    covers(
        &instances(tree.pieces.iter().map(|piece| piece.statement).zip(&sets)),
        &body.pieces.iter().collect::<Vec<_>>(),
    )?;
    descend(body, dependences)
}

fn contracts(tree: &Tree, dependences: &[Dependence], contraction: &Contraction) -> Checked {
    let counters = [contraction.row, contraction.column].into_iter().chain(contraction.steps.iter().map(|step| step.0));
    let counters: Vec<_> = counters.collect();
    ensure(
        tree.pieces.iter().all(|piece| piece.free.iter().all(|var| counters.contains(var))),
        "leaves a counter without a loop",
    )?;
    dependences.iter().try_for_each(|dependence| {
        ensure(
            dependence.pairs.implies(&contraction.keeps(dependence.commutes))?,
            "reorders updates in a register tile",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::dependences::dependences;
    use crate::tree::{Group, Names};
    use polyopt_model::{Access, Array, Computation, Statement, Storage, Type, Var};

    /// `for i in 1..=n { a[i] = a[i - 1] }`, as one loop along `sign * i`, or with the last iteration left out.
    fn verdict(sign: i64, role: Role, loses_last: bool) -> Checked {
        polyopt_isl::set_budget(1_000_000);
        let i = Index::from(Var::Counter(0));
        let body = Computation::copy(Access::new(0, vec![&i - 1]), Access::new(0, vec![i.clone()]), Type::Double);
        let statement =
            Statement { depth: 1, domain: i.within(1, Var::Param(0)), time: vec![0.into(), i.clone(), 1.into()], body };
        let arrays = vec![Array { name: "a".into(), storage: Storage::Temporary, unit: 8 }];
        let scop = Scop { arrays, statements: vec![statement], ..Scop::default() };
        let dependences = dependences(&scop)?;
        let group = Group::whole(&scop, &dependences, &Names::default())?
            .given(|_| if loses_last { i.is_lt(Var::Param(0)) } else { Cond::TRUE })?;
        let dim = vec![&i * sign];
        let (iteration, var) = group.probe(&dim, 1)?;
        let body = Box::new(Tree::new(&iteration, Shape::Instance));
        verify(&scop, &dependences, &Tree::new(&group, Shape::Loop { var, dim, size: 1, role, body }))
    }

    #[test]
    fn only_the_legal_schedule_passes() {
        let fault = |text: &str| Err(Declined::Bug(format!("the schedule {text}")));
        assert_eq!(verdict(1, Role::Sequential, false), Ok(()));
        assert_eq!(verdict(-1, Role::Sequential, false), fault("runs a dependence backwards"));
        assert_eq!(verdict(1, Role::Shared, false), fault("runs dependent iterations at once"));
        assert_eq!(verdict(1, Role::Vector, false), fault("runs dependent iterations at once"));
        assert_eq!(verdict(1, Role::Sequential, true), fault("loses or invents instances"));
    }
}
